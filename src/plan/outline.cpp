#include "plan/outline.h"

#include "core/recording.h"

namespace tilery::plan {

using tracking::length;

std::vector<Outline> outlines_of(const graph::Function& function) {
  std::vector<Outline> outlines;
  for (const auto& entry : function.entries) {
    Outline& outline =
        outlines.emplace_back(Outline{{}, tracked_size(*entry.node), entry.node->dtype});
    for (const auto extent : entry.node->shape) outline.shape.push_back(length(extent));
  }
  return outlines;
}

Integer tracked_size(const graph::Node& node) {
  Integer size = 1;
  for (const auto extent : node.shape) size *= length(extent);
  return size;
}

Home home_at(const Placement& placement, const Outline& outline) {
  Home home{placement.buffer, length(placement.byte_offset), outline.shape};
  Integer row_major = 1;
  for (auto axis = home.strides.size(); axis-- > 0; row_major *= outline.shape[axis]) {
    home.strides[axis] =
        placement.strides != nullptr ? length((*placement.strides)[axis]) : row_major;
  }
  return home;
}

index::Expr tracked(const index::Expr& expr) {
  index::Expr sum = length(expr.constant());
  for (const auto& [coefficient, atom] : expr.terms()) {
    const bool is_variable = atom->kind == index::Atom::Kind::variable;
    sum += (is_variable ? index::Expr::variable(atom->var)
                        : make_atom(atom->kind, tracked(atom->operand), length(atom->bound))) *
           length(coefficient);
  }
  return sum;
}

}  // namespace tilery::plan
