#pragma once

#include <optional>
#include <vector>

#include "graph/node.h"
#include "index/range.h"

namespace tilery::graph {

/// The element at each index of `shape` is that of `input` at `map` of the index. A view of a
/// constant is a constant, and an affine view of memory is that memory with other strides.
NodePtr make_view(const NodePtr& input, Shape shape, index::Map map);

/// The same value as `node`, or a part of it, where `place` says.
NodePtr make_alias(const Node& node, Shape shape, Stored place);

/// An operation like that of `node`, which is `definition`, on other inputs.
NodePtr rebuilt(const Node& node, const Definition& definition, Nodes&& inputs);

/// What lies under the views of `node`, which may be none.
NodePtr base_of(NodePtr node);

/// Where the elements of `node` lie, if it is stored or only strides set it apart from its base,
/// which is stored or else taken to lie at `supposed`.
std::optional<Stored> place_of(const NodePtr& node, const Stored* supposed = nullptr);

inline bool are_one_view(const Stored& a, const Stored& b) {
  return a.buffer == b.buffer && a.byte_offset == b.byte_offset && a.strides == b.strides;
}

/// Where `map` of each index of `shape` lies in `stored`, if strides can say so.
std::optional<Stored> strided_view(const Stored& stored, DType dtype, const Shape& shape,
                                   const index::Map& map);

/// The range along each axis of `base`, if an update by a value of `shape` fills a box, and that is
/// most of it. Such an update is as cheap into new memory as in place.
std::optional<std::vector<index::Range>> large_box_of(const Update& update, const Shape& shape,
                                                      const Node& base);

}  // namespace tilery::graph
