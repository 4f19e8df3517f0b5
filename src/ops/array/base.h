#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/immovable.h"
#include "graph/node.h"
#include "ops/array/tie.h"
#include "ops/array/turns.h"
#include "ops/control/body_scope.h"
#include "tilery/array.h"

namespace tilery::ops {

/// Up to so many elements, an operation is done at once. Past it, one more kernel's loop costs
/// more than its share of a plan.
inline constexpr std::int64_t usual_small_size = 4096;
inline constinit std::int64_t max_small_size = usual_small_size;

/// The elements that some arrays share, in row-major order. It is either a tensor, which may be
/// pending, or *in memory*, where small operations read and write it with no node.
class Base : Immovable, public std::enable_shared_from_this<Base> {
 public:
  /// So many small uses of a small pending value stay pending themselves.
  static constexpr int usual_patience = 8;

  explicit Base(Tensor tensor);
  /// In new memory on the host.
  Base(const Layout& shape, DType dtype);
  /// In memory that is lent: its *home*, which has all writes by the end of the loan. Unless it
  /// `may_leave`, as where it has gaps that others own, each write goes there at once.
  Base(const Layout& shape, DType dtype, const graph::Stored& home, bool may_leave);
  ~Base();

  Device device() const { return device_; }
  DType dtype() const { return dtype_; }
  const Layout& shape() const { return shape_; }
  std::int64_t size() const { return shape_.size(); }
  std::int64_t bytes() const;
  /// Changes whenever the nodes that were read from it should not be used again.
  std::uint64_t version() const { return version_; }

  // For small operations. What returns an address never lets go of the caller's lock.

  /// Null unless it is in the host's memory, and no other thread is writing.
  std::byte* readable() const { return is_on_host_ && turns_.are_done() ? first_ : nullptr; }
  /// Likewise, and nothing reads that memory. It counts as a write.
  std::byte* writable(bool reaches_loans);
  /// Whether `store` has nothing to compute.
  bool is_stored() const;
  /// Counts a small use, and says whether it is time to `store` it.
  bool is_due();
  int patience() const { return first_ != nullptr ? 0 : patience_; }
  void set_patience(int uses) { patience_ = uses; }
  /// Whether it lies in memory that another base may lie in too.
  bool may_share_memory() const { return loan_ || is_borrowed(); }
  /// Whether a small write is a reason to `store` it.
  bool may_be_stored() const;
  /// Puts it in memory, unless the caller has interrupted a write to it.
  void store();

  /// As `Array::place`: its first element, or null.
  std::byte* place(bool to_write);

  /// All its elements, likewise without a copy of memory that is lent.
  Tensor whole() { return first_ != nullptr ? in_memory(shape_, dtype_, 0) : tensor_; }
  /// What `view` holds. It would see writes to memory that is lent.
  Tensor read(const Array& view);
  /// Assigns to all of `view`, or to `lookups` in it. See `update_region` for `may_wait`.
  void write(const Array& view, const Indices* lookups, Operand value, bool reaches_loans,
             bool may_wait);
  /// What `eval` has to compute for it to be stored.
  Tensor work();
  /// Whether it is so large that it should not be computed or copied for so few of its elements.
  bool dwarfs(std::int64_t count) const;
  /// Whether memory of our own may not hold it.
  bool is_vast() const;
  bool reads_borrowed() const;

  /// An array of `part`, which `picks` take of `source`. Each sees the other's writes.
  static Array tied(const Tensor& part, const Array& source, Picks picks, bool is_detached);
  const Tie* tie() const { return tie_.get(); }

  // For a tape.

  /// Null for a scalar that has none.
  static Base* of(const Array& x) { return x.base_.get(); }
  /// All of it.
  Array array() { return {shared_from_this(), dtype_, shape_}; }
  /// Empty while it is in memory.
  const Tensor& pending() const { return tensor_; }
  /// As `Tape::replace`.
  void replace(Tensor tensor, bool is_changed);
  void drop_tie() { tie_.reset(); }
  /// Does so if the tie alone holds its source.
  void drop_idle_tie();

  // Memory that other libraries may write to.

  /// Lets `lend` hand on memory that it borrows.
  void allow_lending() { may_lend_borrowed_ = true; }
  bool may_lend_borrowed() const { return may_lend_borrowed_; }
  /// The first element, and what keeps it there.
  std::pair<std::byte*, std::shared_ptr<const void>> lend();
  bool is_lent();
  /// Waits for other threads' writes.
  void settle() { turns_.wait(); }
  Turns& turns() { return turns_; }

  // For a loan.

  const std::optional<graph::Stored>& home() const { return home_; }
  bool is_at_home() const { return home_ && buffer_ == home_->buffer; }
  bool was_written() const { return was_written_; }
  void note_write() { was_written_ = true; }
  /// Whether another library could have written to it.
  bool was_lent() const { return was_lent_; }
  /// Its home, in its shape.
  Tensor home_tensor() const;
  /// Its values have been written there.
  void return_home() { place_in(*home_); }
  /// It is a base like any other from now on.
  void forget_home();

  /// Counts the bases that have got a tensor or a buffer.
  static std::uint64_t clock();
  /// The living bases that got one after `time`.
  static std::vector<std::shared_ptr<Base>> newer_than(std::uint64_t time);
  /// The nodes of those that could read borrowed memory.
  static std::vector<graph::NodePtr> nodes_of(std::span<const std::shared_ptr<Base>> bases);

  bool is_writable = true;
  /// That of the body in which it was made.
  const std::uint64_t scope = BodyScope::number();

 private:
  Tensor in_memory(const Layout& layout, DType dtype, int skew);
  Tensor& tensor();
  bool is_borrowed() const {
    return buffer_ && buffer_->origin == runtime::Buffer::Origin::borrowed;
  }
  /// Whether it lies in borrowed memory, which a write or an evaluation would copy.
  bool is_guest() const { return is_borrowed() && !is_at_home() && !loan_; }
  void store_in_turn();
  void hold(Tensor tensor);
  void place_in(const graph::Stored& place);
  /// Has `x`, which may be null, stop reading its memory.
  void set_apart(const Tensor* x) const;
  /// Gets memory that nothing else reads. Small views of the old get copies, or else it does.
  void take_memory();
  void move_to_copy();
  void clear_home(const graph::Node* spared);
  void write_own(const Array& view, const Indices* lookups, Operand value, bool reaches_loans,
                 bool may_wait);
  bool has_ties() const;
  void tell_ties();
  void refresh_tied();
  bool write_tensor(const Array& view, const Indices* lookups, Operand& value, bool may_wait);
  void write_traced(const Array& view, const Indices* lookups, Operand value);
  void write_memory(const Array& view, const Indices* lookups, Operand value);
  void enlist();
  void delist();

  Layout shape_;
  DType dtype_;
  Device device_;
  bool is_on_host_ = true;
  bool may_leave_home_ = true;
  bool may_lend_borrowed_ = false;
  bool was_written_ = false;
  bool was_lent_ = false;
  int patience_ = 0;
  std::uint64_t version_ = 1;

  /// Null unless it is in memory: in `scratch_` until a node reads it, and else in `buffer_`.
  std::byte* first_ = nullptr;
  std::unique_ptr<std::byte[]> scratch_;
  runtime::BufferPtr buffer_;
  Tensor tensor_;
  /// That of the tensor which it was, by which a loop's state is known.
  std::uint64_t signature_ = 0;

  std::optional<graph::Stored> home_;
  /// No base that is older reads the home.
  std::uint64_t home_cleared_ = 0;
  std::shared_ptr<const void> loan_;
  Turns turns_;

  std::unique_ptr<Tie> tie_;
  /// The bases that are tied to this one.
  std::vector<std::weak_ptr<Base>> tied_;

  /// 0 while it is not listed.
  std::uint64_t time_ = 0;
  Base* older_ = nullptr;
  Base* newer_ = nullptr;
};

}  // namespace tilery::ops
