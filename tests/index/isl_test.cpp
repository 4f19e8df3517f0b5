#include <fmt/format.h>
#include <gtest/gtest.h>
#include <isl/aff.h>
#include <isl/ilp.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/val.h>

#include <optional>

#include "random_map.h"

namespace tilery::test {
namespace {

/// Exact extremes by integer programming.
class Isl {
 public:
  Isl() {
    isl_options_set_on_error(context_.get(), ISL_ON_ERROR_CONTINUE);
    // A few problems would take isl minutes. A count, unlike a clock, leaves out the same ones.
    isl_ctx_set_max_operations(context_.get(), 20'000);
  }

  /// The least and the greatest value of an expression in isl's syntax, unless isl gives up.
  std::optional<std::pair<std::int64_t, std::int64_t>> extremes(const std::string& expression,
                                                                const Point& offsets,
                                                                const Shape& sizes) {
    std::vector<std::string> names;
    std::vector<std::string> limits;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      names.push_back(fmt::format("d{}", i));
      limits.push_back(fmt::format("{} <= d{} < {}", offsets[i], i, offsets[i] + sizes[i]));
    }
    const auto space = fmt::format("[{}]", fmt::join(names, ", "));
    const auto box = fmt::format("{{ {} : {} }}", space, fmt::join(limits, " and "));
    const auto function = fmt::format("{{ {} -> [({})] }}", space, expression);
    isl_ctx_reset_operations(context_.get());
    const Owned<isl_set, isl_set_free> set(isl_set_read_from_str(context_.get(), box.c_str()));
    const Owned<isl_aff, isl_aff_free> aff(isl_aff_read_from_str(context_.get(), function.c_str()));
    const Owned<isl_val, isl_val_free> least(isl_set_min_val(set.get(), aff.get()));
    const Owned<isl_val, isl_val_free> greatest(isl_set_max_val(set.get(), aff.get()));
    if (!least || !greatest) return std::nullopt;
    return std::pair(isl_val_get_num_si(least.get()), isl_val_get_num_si(greatest.get()));
  }

 private:
  template <class T, auto Free>
  using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

  Owned<isl_ctx, isl_ctx_free> context_{isl_ctx_alloc()};
};

/// Whether no smaller box would do, unless isl gives up.
std::optional<bool> check_slice(Isl& isl, const RandomMap& random, const TileSlice& slice) {
  bool exact = true;
  for (std::size_t i = 0; i < random.results.size(); ++i) {
    const auto ends = isl.extremes(random.results[i].isl(), slice.tile_offsets, slice.tile_sizes);
    if (!ends) return std::nullopt;
    const auto last = slice.offsets[i] + slice.sizes[i] - 1;
    EXPECT_TRUE(slice.offsets[i] <= ends->first && ends->second <= last) << random.description();
    exact &= *ends == std::pair(slice.offsets[i], last);
  }
  EXPECT_TRUE(exact || !slice.tight) << random.description();
  Point far_corner = slice.tile_offsets;
  Point local = slice.tile_sizes;
  for (std::size_t i = 0; i < local.size(); ++i) far_corner[i] += --local[i];
  for (std::size_t i = 0; i < random.results.size(); ++i) {
    EXPECT_EQ(slice.map(local)[i] + slice.offsets[i], random.results[i](far_corner));
  }
  return exact;
}

/// Each step along d0 of the first result must have the sign that is claimed.
void check_monotonicity(Isl& isl, RandomMap random, Monotonicity claim) {
  if (--random.sizes[0] == 0 || claim == Monotonicity::unknown) return;
  const std::string here = random.results[0].isl();
  std::string next = here;
  for (auto at = next.find("d0"); at != std::string::npos; at = next.find("d0", at + 2)) {
    next.replace(at, 2, "(d0 + 1)");
  }
  const auto steps = isl.extremes(next + " - " + here, random.offsets, random.sizes);
  if (!steps) return;
  const bool both = claim == Monotonicity::neither;
  EXPECT_TRUE(!both || (steps->first < 0 && steps->second > 0)) << random.description();
  EXPECT_TRUE(both || claim == Monotonicity::decreasing || steps->first >= 0)
      << random.description();
  EXPECT_TRUE(both || claim == Monotonicity::increasing || steps->second <= 0)
      << random.description();
}

void check_maps(unsigned count, const Magnitudes& magnitudes) {
  Isl isl;
  unsigned solved = 0;
  unsigned exact = 0;
  unsigned flagged = 0;
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    const RandomMap random(seed, magnitudes);
    const auto map = AffineMap::parse(random.text());
    const TileSlice slice = map.slice(random.offsets, random.sizes);
    const auto is_exact = check_slice(isl, random, slice);
    solved += is_exact ? 1 : 0;
    exact += is_exact.value_or(false) ? 1 : 0;
    flagged += slice.tight ? 1 : 0;
    if (seed % 16 != 0) continue;
    for (const TileSlice& piece : map.pieces(random.offsets, random.sizes, 4)) {
      check_slice(isl, random, piece);
    }
    check_monotonicity(isl, random, map.monotonicity(random.offsets, random.sizes)[0][0]);
  }
  fmt::print("Of {} slices, {} say that they are tight; isl solved {}, of which {} are.\n", count,
             flagged, solved, exact);
  // What isl did not solve counts as loose.
  EXPECT_GE(exact, count / 100 * 95);
}

constexpr Magnitudes long_tiles{.factor = 12, .divisor = 64, .offset = 1L << 40, .size = 1L << 40};
constexpr Magnitudes large_divisors{
    .factor = 100, .divisor = 1 << 20, .offset = 1 << 28, .size = 1 << 28};

TEST(LargeMaps, LongTilesAgreeWithIsl) { check_maps(100, long_tiles); }
TEST(LargeMaps, LargeDivisorsAgreeWithIsl) { check_maps(100, large_divisors); }

TEST(HugeMaps, LongTilesAgreeWithIsl) { check_maps(3000, long_tiles); }
TEST(HugeMaps, LargeDivisorsAgreeWithIsl) { check_maps(3000, large_divisors); }

}  // namespace
}  // namespace tilery::test
