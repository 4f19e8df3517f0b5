#include "cpu/swept_run.h"

#include <algorithm>
#include <optional>

#include "scalar/merging.h"

namespace tilery::cpu {
namespace {

using enum Primitive;

/// Whether a sweep after the first reads that part of an element.
bool is_read_again(const scalar::Reducer& reducer, std::size_t part) {
  const std::size_t from_end = reducer.identity.outputs.size() - part;
  return std::ranges::any_of(std::span(reducer.sweeps).subspan(1), [&](const auto& sweep) {
    return std::ranges::any_of(sweep.step.code, [&](const scalar::Instruction& step) {
      return step.kind == scalar::Instruction::Kind::input &&
             step.bits == sweep.step.inputs.size() - from_end;
    });
  });
}

/// The states of the reductions of `pass`, one by one.
std::vector<SweptRun::State> states_in(const ir::Kernel& kernel, const ir::Pass& pass,
                                       std::span<const Symbol> parts) {
  std::vector<SweptRun::State> states;
  for (const int number : pass.reductions) {
    const auto own = parts.first(kernel.reductions[number].state.size());
    states.emplace_back(own.begin(), own.end());
    parts = parts.subspan(own.size());
  }
  return states;
}

}  // namespace

SweptRun::SweptRun(LlvmWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass, int lanes,
                   bool is_along, Symbol length, Walk walk, Reserve reserve)
    : writer_(writer),
      kernel_(kernel),
      pass_(pass),
      lanes_(lanes),
      is_along_(is_along),
      length_(std::move(length)),
      walk_(std::move(walk)),
      reserve_(std::move(reserve)) {}

// Each lane chooses for itself, so its bits do not depend on its neighbours.
void SweptRun::add_to(Accumulator& total, const Symbol& is_first) {
  const int lanes = is_along_ ? 1 : lanes_;
  const State before = total.get();
  const auto is_done = writer_.cell(writer_.constant(Type::boolean, 0));
  const auto is_accurate = writer_.cell(writer_.constant(Type::u8, 0), lanes);
  const Symbol is_later = writer_.binary(bit_xor, is_first, writer_.constant(Type::boolean, 1));
  writer_.branch(is_later, [&] {
    const auto [after, holds] = onward(before);
    total.set(after);
    writer_.set(is_accurate, writer_.convert(Type::u8, holds));
    writer_.set(is_done, writer_.in_all_lanes(holds));
  });
  writer_.branch(
      writer_.get(is_done), [] {},
      [&] {
        const State guessed = total.get();
        total.set(by_itself());
        writer_.branch(
            is_first, [] {},
            [&] {
              total.add(before, false);
              const Symbol holds = writer_.binary(not_equal, writer_.get(is_accurate),
                                                  writer_.constant(Type::u8, 0));
              State chosen = total.get();
              for (std::size_t i = 0; i < chosen.size(); ++i)
                chosen[i] = writer_.select(holds, guessed[i], chosen[i]);
              total.set(chosen);
            });
      });
}

SweptRun::Gathering SweptRun::begin(const ir::Reduction& reduction, const scalar::Sweep& sweep,
                                    State earlier) {
  return {&reduction, &sweep, std::move(earlier),
          writer_.cells(writer_.call(sweep.start, {}), lanes_)};
}

void SweptRun::step(const Gathering& gathering, State element, const Symbol* mask) {
  const State none = writer_.call(gathering.reduction->reducer->identity, {});
  for (std::size_t i = 0; mask != nullptr && i < element.size(); ++i)
    element[i] = writer_.select(*mask, element[i], none[i]);
  const State inputs = joined(joined(gathering.earlier, writer_.get(gathering.totals)), element);
  const State after = writer_.call(gathering.sweep->step, inputs);
  for (std::size_t i = counts_all(gathering) ? 1 : 0; i < after.size(); ++i)
    writer_.set(gathering.totals[i], after[i]);
}

bool SweptRun::counts_all(const Gathering& gathering) const {
  const ir::Value& count = kernel_.values[gathering.reduction->state[0]];
  return gathering.sweep->counts && count.kind == ir::Value::Kind::constant && count.bits != 0;
}

SweptRun::State SweptRun::findings_of(const Gathering& gathering) {
  State totals = writer_.get(gathering.totals);
  if (is_along_) {
    totals = fold_lanes(writer_, totals, [&](const State& a, const State& b) {
      return writer_.call(gathering.sweep->merge, joined(a, b));
    });
  }
  if (counts_all(gathering)) totals[0] = writer_.convert(totals[0].type, length_);
  return writer_.call(gathering.sweep->finish, totals);
}

std::vector<SweptRun::State> SweptRun::gather(const std::vector<Gathering>& gatherings,
                                              const LlvmWriter::Body& each_step) {
  ir::Pass plain_pass{pass_.loops, pass_.reductions, {}};
  const auto is_swept = [&](int number) { return kernel_.is_swept(kernel_.reductions[number]); };
  std::erase_if(plain_pass.reductions, is_swept);
  std::optional<Accumulator> plain;
  if (!plain_pass.reductions.empty()) plain.emplace(writer_, kernel_, plain_pass, lanes_);
  walk_([&](bool is_in_order, const Symbol* mask) {
    if (plain) plain->add(writer_.values(ir::states(kernel_, plain_pass)), is_in_order, mask);
    for (const Gathering& each : gatherings)
      step(each, writer_.values(each.reduction->state), mask);
    each_step();
  });
  std::vector<State> states;
  if (plain)
    states = states_in(kernel_, plain_pass, is_along_ ? plain->merge_lanes() : plain->get());
  for (std::size_t i = 0; i < pass_.reductions.size(); ++i) {
    if (is_swept(pass_.reductions[i]))
      states.emplace(states.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return states;
}

std::pair<SweptRun::State, Symbol> SweptRun::onward(const State& before) {
  const auto earlier = states_in(kernel_, pass_, before);
  std::vector<Gathering> gatherings;
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const ir::Reduction& reduction = kernel_.reductions[pass_.reductions[i]];
    if (kernel_.is_swept(reduction))
      gatherings.push_back(begin(reduction, reduction.reducer->onward, earlier[i]));
  }
  const auto plain = gather(gatherings, [] {});
  State after;
  Symbol is_accurate = writer_.constant(Type::boolean, 1);
  auto next = gatherings.begin();
  for (std::size_t i = 0; i < earlier.size(); ++i) {
    const scalar::Reducer& reducer = *kernel_.reductions[pass_.reductions[i]].reducer;
    if (!plain[i].empty()) {
      after = joined(after, writer_.call(reducer.merge, joined(plain[i], earlier[i])));
      continue;
    }
    after = joined(after, writer_.call(reducer.absorb, joined(earlier[i], findings_of(*next++))));
    is_accurate = writer_.binary(bit_and, is_accurate, after.back());
    after.pop_back();
  }
  return {after, is_accurate};
}

SweptRun::State SweptRun::by_itself() {
  std::vector<Gathering> firsts;
  std::vector<Kept> kept;
  for (const int number : pass_.reductions) {
    const ir::Reduction& reduction = kernel_.reductions[number];
    if (!kernel_.is_swept(reduction)) continue;
    firsts.push_back(begin(reduction, reduction.reducer->sweeps[0], {}));
    kept.push_back(reserve_for(reduction));
  }
  const auto place = writer_.cell(writer_.literal(0));
  const auto plain = gather(firsts, [&] {
    for (std::size_t i = 0; i < firsts.size(); ++i) {
      const State element = writer_.values(firsts[i].reduction->state);
      for (std::size_t part = 0; part < element.size(); ++part) {
        if (kept[i][part].empty()) continue;
        writer_.store(writer_.advance(kept[i][part], element[part].type, writer_.get(place)),
                      writer_.spread(element[part], lanes_));
      }
    }
    writer_.set(place, writer_.binary(add, writer_.get(place), writer_.literal(lanes_)));
  });
  State all;
  std::size_t next = 0;
  for (const State& state : plain) {
    all = joined(all, state);
    if (!state.empty()) continue;
    const ir::Reduction& reduction = *firsts[next].reduction;
    State findings = findings_of(firsts[next]);
    for (const scalar::Sweep& sweep : std::span(reduction.reducer->sweeps).subspan(1)) {
      const Gathering later = begin(reduction, sweep, findings);
      sweep_kept(later, kept[next], is_along_ ? length_ : writer_.get(place));
      findings = joined(findings, findings_of(later));
    }
    all = joined(all, writer_.call(reduction.reducer->from_findings, findings));
    ++next;
  }
  return all;
}

SweptRun::Kept SweptRun::reserve_for(const ir::Reduction& reduction) {
  Kept kept;
  for (const ir::ValueId id : reduction.state) {
    const ir::Value& part = kernel_.values[id];
    const bool is_kept =
        part.kind != ir::Value::Kind::constant && is_read_again(*reduction.reducer, kept.size());
    kept.push_back(is_kept ? reserve_(max_steps * lanes_ * size_of(part.type)) : "");
  }
  return kept;
}

void SweptRun::sweep_kept(const Gathering& gathering, const Kept& kept, const Symbol& length) {
  const auto step_at = [&](const Symbol& place, const Symbol* mask) {
    State element;
    for (const std::string& array : kept) {
      const ir::Value& part = kernel_.values[gathering.reduction->state[element.size()]];
      const bool is_constant = part.kind == ir::Value::Kind::constant;
      element.push_back(array.empty() ? writer_.constant(part.type, is_constant ? part.bits : 0)
                                      : writer_.load(writer_.advance(array, part.type, place),
                                                     part.type, lanes_));
    }
    step(gathering, element, mask);
  };
  const Symbol end = writer_.binary(bit_and, length, writer_.literal(-lanes_));
  writer_.count(writer_.literal(0), end, lanes_,
                [&](const Symbol& place) { step_at(place, nullptr); });
  if (!is_along_) return;
  writer_.branch(writer_.binary(less, end, length), [&] {
    const Symbol left = writer_.convert(Type::i32, writer_.binary(subtract, length, end));
    const Symbol mask = writer_.binary(less, LlvmWriter::lane_numbers(Type::i32, lanes_), left);
    step_at(end, &mask);
  });
}

}  // namespace tilery::cpu
