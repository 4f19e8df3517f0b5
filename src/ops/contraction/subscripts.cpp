#include "ops/contraction/subscripts.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "core/fail.h"

namespace tilery::ops {
namespace {

/// The letters of one operand or of the result. A letter's label is its code. The axes of an
/// ellipsis count up to -1, so that they line up from the right.
struct Subscripts {
  Labels letters;
  std::optional<std::ptrdiff_t> ellipsis;

  Labels expanded(int ellipsis_rank) const {
    Labels labels = letters;
    const Labels unnamed = count_labels(ellipsis_rank, -ellipsis_rank);
    labels.insert(labels.begin() + ellipsis.value_or(0), unnamed.begin(), unnamed.end());
    return labels;
  }
};

class SubscriptReader {
 public:
  SubscriptReader(std::string_view text, const std::vector<Tensor>& tensors)
      : text_(text), tensors_(tensors) {}

  Equation finish() && {
    const auto arrow = text_.find("->");
    std::string_view inputs = text_.substr(0, arrow);
    const auto named = std::ranges::count(inputs, ',') + 1;
    if (named != std::ssize(tensors_)) {
      reject(fmt::format("names {} operands, not {}", named, tensors_.size()));
    }
    for (const Tensor& tensor : tensors_) {
      const auto length = std::min(inputs.find(','), inputs.size());
      add_operand(inputs.substr(0, length), tensor);
      inputs.remove_prefix(std::min(length + 1, inputs.size()));
    }
    equation_.result =
        arrow == std::string_view::npos ? implicit_result() : named_result(text_.substr(arrow + 2));
    return std::move(equation_);
  }

 private:
  struct Use {
    std::int64_t extent = 1;
    int count = 0;
  };

  template <class ErrorType = ValueError>
  [[noreturn]] void reject(const std::string& problem) const {
    fail<ErrorType>("einsum: '{}' {}", text_, problem);
  }

  static std::string spelled(Label label) {
    return label < 0 ? "an axis of '...'" : fmt::format("'{}'", static_cast<char>(label));
  }

  Subscripts parse(std::string_view part) const {
    Subscripts found;
    for (std::size_t i = 0; i < part.size(); ++i) {
      const char c = part[i];
      if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
        found.letters.push_back(c);
      } else if (part.substr(i).starts_with("...") && !found.ellipsis) {
        found.ellipsis = std::ssize(found.letters);
        i += 2;
      } else if (c != ' ') {
        reject(fmt::format("has '{}' where only letters and one '...' may stand", part));
      }
    }
    return found;
  }

  void add_operand(std::string_view part, const Tensor& tensor) {
    const Subscripts subscripts = parse(part);
    const auto unnamed = tensor.ndim() - std::ssize(subscripts.letters);
    if (unnamed < 0 || (unnamed > 0 && !subscripts.ellipsis)) {
      reject<ShapeError>(
          fmt::format("gives the axes '{}' to shape {}", part, to_string(tensor.shape())));
    }
    ellipsis_rank_ = std::max(ellipsis_rank_, static_cast<int>(unnamed));
    const Labelled operand{tensor, subscripts.expanded(static_cast<int>(unnamed))};
    for (int axis = 0; axis < tensor.ndim(); ++axis) {
      const Label label = operand.labels[axis];
      const auto extent = tensor.shape()[axis];
      Use& use = uses_[label];
      // Extents broadcast between operands, but not along a diagonal.
      const auto between = extent == 1 || use.extent == 1 ? extent : use.extent;
      for (const auto expected : {operand.extent(label), between}) {
        if (extent == expected) continue;
        reject<ShapeError>(
            fmt::format("gives {} the extents {} and {}", spelled(label), expected, extent));
      }
      if (extent != 1) use.extent = extent;
      ++use.count;
    }
    equation_.operands.push_back(operand);
  }

  /// The axes of the ellipsis, then the letters that stand once, by their codes.
  Labels implicit_result() const {
    Labels result;
    for (const auto& [label, use] : uses_) {
      if (label < 0 || use.count == 1) result.push_back(label);
    }
    return result;
  }

  Labels named_result(std::string_view part) const {
    const Subscripts subscripts = parse(part);
    if (ellipsis_rank_ > 0 && !subscripts.ellipsis) {
      reject(fmt::format("needs '...' in its result, for {} axes", ellipsis_rank_));
    }
    for (const Label label : subscripts.letters) {
      if (!uses_.contains(label)) reject(fmt::format("has {} only in its result", spelled(label)));
      if (std::ranges::count(subscripts.letters, label) > 1) {
        reject(fmt::format("has {} twice in its result", spelled(label)));
      }
    }
    return subscripts.expanded(ellipsis_rank_);
  }

  std::string_view text_;
  const std::vector<Tensor>& tensors_;
  Equation equation_;
  std::map<Label, Use> uses_;
  int ellipsis_rank_ = 0;
};

}  // namespace

Equation read_subscripts(std::string_view subscripts, const std::vector<Tensor>& operands) {
  return SubscriptReader(subscripts, operands).finish();
}

}  // namespace tilery::ops
