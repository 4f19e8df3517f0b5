#include <algorithm>

#include "programs.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/files.h"

namespace tilery::test {
namespace {

class Streamed : public OnDevice {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  StreamingOptions within(std::int64_t limit) const { return {limit, device(), folder.string()}; }

  void expect_same_bits(const Shape& shape, std::int64_t limit) {
    const Tensor x = mapped_noise(folder / "x.npy", shape);
    for (const auto& [name, program] : programs()) {
      const Tensor expected = program(x.to(device()));
      const std::string expected_bytes = bytes_of(expected);
      reset_peak_bytes();
      const auto before = stats().bytes_in_use;
      {
        const Streaming scope(within(limit));
        save(folder / "y.npy", program(x));
      }
      // A GPU's stages are counted there, and their twins on the host are not.
      EXPECT_LE(stats().peak_bytes - before, limit) << name;
      const Tensor got = load(folder / "y.npy");
      EXPECT_EQ(got.shape(), expected.shape()) << name;
      EXPECT_TRUE(bytes_of(got) == expected_bytes) << name;
    }
  }

  std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator(folder), {});
  }

  const std::filesystem::path folder = new_folder();
};

TEST_P(Streamed, SquareHasTheBitsOfTheRunInMemory) { expect_same_bits({1031, 1013}, 400'000); }
TEST_P(Streamed, NarrowHasTheBitsOfTheRunInMemory) { expect_same_bits({300'007, 3}, 1 << 20); }
TEST_P(Streamed, WideHasTheBitsOfTheRunInMemory) { expect_same_bits({5, 200'003}, 1 << 20); }
// Only the whole is large enough for the CPU to read it in sections.
TEST_P(Streamed, LongRowsHaveTheBitsOfTheRunInMemory) { expect_same_bits({131, 8209}, 1 << 20); }

TEST_P(Streamed, ReadsLongRunsWhereTheyLieAndCutsLongRowsIntoBlocks) {
  const Tensor x = mapped_noise(folder / "x.npy", {(1 << 23) + 5});
  const auto program = [](const Tensor& x) {
    return sum(broadcast_to(x, {70, x.size()}) * expand_dims(x[Slice{0, 70}], 1), {1});
  };
  const std::string expected = bytes_of(program(x.to(device())));
  const std::string flipped = bytes_of(flip(x));
  const Streaming scope(within(20 << 20));
  EXPECT_TRUE(bytes_of(program(x)) == expected);
  EXPECT_TRUE(bytes_of(flip(x)) == flipped);
}

TEST_P(Streamed, ReadsLittleToSpareForAReshapedTranspose) {
  const Tensor x = mapped_noise(folder / "x.npy", {1031, 1013});
  const auto program = [&] { return reshape(permute_dims(x), {1031, 1013}); };
  const std::string expected = bytes_of(program());
  StreamingOptions options = within(2 << 20);
  int tiles = 0;
  options.progress = [&](double) { ++tiles; };
  const Streaming scope(options);
  EXPECT_TRUE(bytes_of(program()) == expected);
  EXPECT_LE(tiles, device().is_cuda() ? 48 : 9);
}

TEST_P(Streamed, WritesInterleavedColumnsInFewCalls) {
  const auto write_calls = [] {
    const std::string counters = read_file("/proc/self/io");
    return std::stoll(counters.substr(counters.find("syscw:") + 6));
  };
  const Tensor x = mapped_noise(folder / "x.npy", {20'011, 30});
  const auto program = [](const Tensor& x) { return concat({x, sum(x, {1, true})}, 1); };
  const std::string expected = bytes_of(program(x.to(device())));
  const Streaming scope(within(1 << 20));
  const auto before = write_calls();
  save(folder / "y.npy", program(x));
  EXPECT_LT(write_calls() - before, 1000);
  EXPECT_TRUE(bytes_of(load(folder / "y.npy")) == expected);
}

TEST_P(Streamed, EighHasTheBitsOfTheRunInMemory) {
  for (const auto& [count, n, limit] :
       {std::tuple(20'011, 3, 60'000), {301, 17, 60'000}, {12, 130, 8 << 20}}) {
    const Tensor x = mapped_noise(folder / "x.npy", {n, count, n});
    for (const DType dtype : {float32, complex128}) {
      const auto matrices = [&](const Tensor& x) {
        return astype(flip(moveaxis(x, 0, 1), 2), dtype);
      };
      linalg::EighReport expected_report;
      linalg::EighReport report;
      linalg::EighOptions options{.uplo = linalg::Triangle::upper, .report = &expected_report};
      const auto [values, vectors] = linalg::eigh(matrices(x.to(device())), options);
      const std::string values_alone =
          bytes_of(linalg::eigvalsh(matrices(x.to(device())), {options.uplo, options.method}));
      options.report = &report;
      {
        const Streaming scope(within(std::int64_t{limit} * itemsize(dtype) / 4));
        linalg::save_eigh(matrices(x), folder / "w.npy", folder / "v.npy", options);
        linalg::save_eigh(matrices(x), {}, folder / "v_alone.npy", options);
        EXPECT_TRUE(bytes_of(linalg::eigvalsh(matrices(x), {options.uplo, options.method})) ==
                    values_alone)
            << n;
      }
      EXPECT_TRUE(bytes_of(load(folder / "w.npy")) == bytes_of(values)) << n;
      EXPECT_TRUE(bytes_of(load(folder / "v.npy")) == bytes_of(vectors)) << n;
      EXPECT_TRUE(read_file(folder / "v_alone.npy") == read_file(folder / "v.npy")) << n;
      EXPECT_TRUE(bytes_of(report.sweeps) == bytes_of(expected_report.sweeps)) << n;
    }
  }
}

TEST_P(Streamed, WritesForeignMemoryAndAssignsToALargeTensor) {
  std::vector<int> foreign(200'000, -1);
  const Streaming scope(within(50'000));
  Tensor x = arange(100'000, {int32});
  x[Slice{1, {}, 9'999}] = -7;
  eval_into(x, &foreign.back(), Strides{-2});
  for (int i = 0; i < 100'000; ++i) {
    ASSERT_EQ(foreign[199'999 - 2 * i], i % 9'999 == 1 ? -7 : i);
    ASSERT_EQ(foreign[2 * i], -1);
  }
}

TEST_P(Streamed, LoadsTheOtherByteOrderWithinTheLimit) {
  save(folder / "x.npy", full({100'001}, 0x0102, {int16}));
  std::string file = read_file(folder / "x.npy");
  write_file(folder / "x.npy", file.replace(file.find('<'), 1, ">"));
  const auto before = stats().bytes_in_use;
  const Streaming scope(within(150'000));
  const Tensor x = load(folder / "x.npy");
  EXPECT_EQ(stats().bytes_in_use, before);
  EXPECT_TRUE(all(x == 0x0201).item<bool>());
}

TEST_P(Streamed, NamesWhatCannotFitAndALimitThatWillDo) {
  const Tensor x = mapped_noise(folder / "x.npy", {2000, 1000});
  const auto with_limit = [&](std::int64_t limit) {
    const Streaming scope(within(limit));
    eval(max(x[Slice{0, 1100}], {1}));
  };
  EXPECT_REFUSED(MemoryError, with_limit(3000), "max over 1000 elements", "not 3000");
  try {
    with_limit(3000);
  } catch (const MemoryError& error) {
    const std::string text = error.what();
    with_limit(std::stoll(text.substr(text.find("limit of ") + 9)));
  }
  const Streaming scope(within(1 << 20));
  EXPECT_REFUSED(MemoryError, eval(linalg::eigh(x[Slice{0, 1000}]).eigenvalues),
                 "eigh of a 1000 x 1000");
}

TEST_P(Streamed, ReportsProgressAndLeavesTheEarlierFileIfItIsStopped) {
  const Tensor x = mapped_noise(folder / "x.npy", {300, 1000});
  const std::string earlier = read_file(folder / "x.npy");
  std::vector<double> reports;
  StreamingOptions options = within(100'000);
  options.progress = [&](double done) {
    reports.push_back(done);
    EXPECT_TRUE(read_file(folder / "x.npy") == earlier);
    if (reports.size() == 5) throw std::range_error("stop");
  };
  const Streaming scope(options);
  EXPECT_THROW(save(folder / "x.npy", x + 1), std::range_error);
  EXPECT_TRUE(read_file(folder / "x.npy") == earlier);
  EXPECT_EQ(file_count(), 1);

  save(folder / "x.npy", x - mean(x));
  EXPECT_TRUE(std::is_sorted(reports.begin() + 5, reports.end()));
  EXPECT_EQ(reports.back(), 1);
  EXPECT_FALSE(read_file(folder / "x.npy") == earlier);
}

TEST_P(Streamed, SavesNothingAndOneElementAndNamesAMissingFolder) {
  StreamingOptions options = within(4096);
  options.scratch_folder = folder / "missing";
  const Streaming scope(options);
  save(folder / "empty.npy", zeros({3, 0}));
  save(folder / "one.npy", full({}, 2.5));
  EXPECT_EQ(load(folder / "empty.npy").shape(), (Shape{3, 0}));
  EXPECT_EQ(load(folder / "one.npy").item<double>(), 2.5);
  EXPECT_REFUSED(FileError, eval(arange(1000)), "scratch", "missing");
  EXPECT_REFUSED(FileError, save(folder / "missing" / "x.npy", arange(3)), "cannot write");
}

TEST(ByteSize, IsReadAsPeopleWriteIt) {
  EXPECT_EQ(parse_byte_size("4096"), 4096);
  EXPECT_EQ(parse_byte_size("512M"), 512 << 20);
  EXPECT_EQ(parse_byte_size("1.5 GiB"), std::int64_t{3} << 29);
  EXPECT_EQ(parse_byte_size("2kb"), 2048);
  for (const char* text : {"", "M", "-1G", "0", "12X", "1iB", "nan", "9999999T"}) {
    EXPECT_REFUSED(ValueError, parse_byte_size(text), text);
  }
}

TILERY_ON_EACH_DEVICE(Streamed);

}  // namespace
}  // namespace tilery::test
