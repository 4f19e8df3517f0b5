#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "support/data.h"
#include "support/files.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

using namespace std::string_view_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string dictionary(std::string_view descr, std::string_view shape, bool fortran = false) {
  return "{'descr': '" + std::string(descr) +
         "', 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + std::string(shape) + ", }";
}

std::string npy(std::string header, const std::string& data, char version = 1, int offset = 128) {
  std::string length(version == 1 ? 2 : 4, '\0');
  header.resize(offset - 9 - length.size(), ' ');
  header += '\n';
  length[0] = static_cast<char>(header.size());
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

std::string refusal(const std::string& path) {
  try {
    load(path);
  } catch (const FileError& error) {
    return error.what();
  }
  return "it loaded";
}

class Load : public testing::Test {
 protected:
  Tensor load_bytes(const std::string& bytes) { return load(write(bytes)); }
  std::string write(const std::string& bytes) {
    const auto path = folder_.path() / (std::to_string(++files_) + ".npy");
    test::write_file(path, bytes);
    return path;
  }

  test::TemporaryFolder folder_;
  int files_ = 0;
  const std::string three_floats_ = bytes_of<float>({1.5, -2, 3});
};

TEST_F(Load, ReadsEveryVersionAndSpelling) {
  for (const char version : {1, 2, 3}) {
    for (const auto& header :
         {dictionary("<f4", "(3,)"), dictionary("=f4", "(3L,)"),
          std::string(R"({"shape":( 3, ),"fortran_order":True,"descr":"<f4"})")}) {
      const auto x = load_bytes(npy(header, three_floats_, version));
      EXPECT_EQ(x.dtype(), float32);
      EXPECT_THAT(x.to_vector<float>(), ElementsAre(1.5, -2, 3)) << header;
    }
  }
}

TEST_F(Load, MapsFortranOrderWithoutACopy) {
  const auto before = stats().bytes_in_use;
  const auto x =
      load(write(npy(dictionary("<i4", "(2, 3)", true), bytes_of<int>({1, 4, 2, 5, 3, 6}))),
           {.mmap = true});
  EXPECT_EQ(stats().bytes_in_use, before);
  EXPECT_EQ(x.shape(), (Shape{2, 3}));
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Load, ConvertsBigEndianNumbers) {
  const std::string data("\x3f\xc0\0\0\xc0\0\0\0", 8);
  EXPECT_THAT(load_bytes(npy(dictionary(">f4", "(2,)"), data)).to_vector<float>(),
              ElementsAre(1.5, -2));
  EXPECT_EQ(load_bytes(npy(dictionary(">c8", "()"), data)).item<std::complex<float>>(),
            std::complex<float>(1.5, -2));
  EXPECT_EQ(load_bytes(npy(dictionary(">u8", "()"), data)).item<std::uint64_t>(),
            0x3fc00000c0000000U);
}

TEST_F(Load, ReadsDataAtAnyOffset) {
  for (int offset = 80; offset <= 96; ++offset) {
    const auto x =
        load(write(npy(dictionary("<f4", "(3,)"), three_floats_, 1, offset)), {.mmap = true});
    EXPECT_THAT((x * 2).to_vector<float>(), ElementsAre(3, -4, 6)) << offset;
  }
}

TEST_F(Load, ReadsEmptyArrays) {
  const auto x = load_bytes(npy(dictionary(">f8", "(2, 0, 3)", true), ""));
  EXPECT_EQ(x.shape(), (Shape{2, 0, 3}));
  EXPECT_EQ(sum(x).item<double>(), 0);
}

TEST_F(Load, OutlivesItsFile) {
  const auto path = write(npy(dictionary("<f4", "(3,)"), three_floats_));
  const auto x = load(path, {.mmap = true});
  std::filesystem::remove(path);
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(1.5, -2, 3));
}

TEST_F(Load, NeverWritesToItsFile) {
  const auto path = write(npy(dictionary("<f4", "(3,)"), three_floats_));
  auto x = load(path, {.mmap = true});
  x[0] = 7;
  x += 1;
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(8, -1, 4));
  EXPECT_THAT(load(path).to_vector<float>(), ElementsAre(1.5, -2, 3));
}

TEST_F(Load, SaysWhyItRefusesAFile) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "not a .npy file"},
      {"1,2,3\n", "not a .npy file"},
      {"PK\x03\x04", ".npz"},
      {std::string("\x93NUMPY\2\0\xff\xff\xff\xff"sv), "the limit is 1048576"},
      {npy(dictionary("<f4", "(3,)"), three_floats_, 4), "version is 4"},
      {npy(dictionary("<f4", "(4,)"), three_floats_), "takes 16 bytes, not 12"},
      {npy(dictionary(">f4", "(1099511627776,)"), three_floats_), "shorter than its header says"},
      {npy(dictionary("<f4", "(4294967296, 4294967296)"), ""), "overflow"},
      {npy(dictionary("<f8", "(4611686018427387904,)"), ""), "overflow"},
      {npy(dictionary("<f4", "(99999999999999999999,)"), ""), "overflow"},
      {npy(dictionary("<f4", "(-1,)"), ""), "negative"},
      {npy(dictionary("<f4", "(1.5,)"), ""), "malformed"},
      {npy(dictionary("|O", "()"), ""), "pickled"},
      {npy(dictionary("<U3", "()"), ""), "strings (dtype '<U3')"},
      {npy(dictionary("<M8[ns]", "()"), ""), "datetimes"},
      {npy(dictionary("<f16", "()"), ""), "long doubles"},
      {npy("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}", ""), "records"},
      {npy("{'descr': '<f4', 'shape': (3,)}", three_floats_), "lacks"},
  };
  for (const auto& [bytes, reason] : cases) {
    const auto path = write(bytes);
    EXPECT_THAT(refusal(path), AllOf(HasSubstr(path), HasSubstr(reason)));
  }
  EXPECT_THAT(refusal(folder_.path() / "absent.npy"), HasSubstr("No such file"));
  EXPECT_THAT(refusal(folder_.path()), HasSubstr("not a regular file"));
}

TEST_F(Load, RefusesAFileCutAnywhere) {
  const auto whole = npy(dictionary("<f4", "(3,)"), three_floats_, 2);
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(load_bytes(whole.substr(0, length)), FileError) << length;
  }
}

TEST_F(Load, ADamagedHeaderNeverClaimsMoreThanTheFileHolds) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    auto bytes = npy(dictionary("<f4", "(3, 1)"), three_floats_, 1, 80);
    bytes[random() % 80] = static_cast<char>(random());
    try {
      const auto x = load_bytes(bytes);
      EXPECT_LE(x.size() * itemsize(x.dtype()), std::ssize(bytes) - 60);
    } catch (const FileError& error) {
      EXPECT_THAT(error.what(), testing::Not(HasSubstr("\n")));
    }
  }
}

TEST_F(Load, ReadsWhatNumPyWrote) {
  const auto folder = test::shared_data("npy");
  if (!folder) GTEST_SKIP() << "the reference data is missing";
  // Its header is aligned to 16 bytes, as old versions did.
  const auto path = *folder / "estimate_gradients_hang.npy";
  const auto x = load(path);
  EXPECT_EQ(x.shape(), (Shape{2225, 2}));
  EXPECT_TRUE(bytes_of(x.to_vector<double>()) == test::read_file(path).substr(80));
  EXPECT_THAT(refusal(*folder / "py3-objarr.npy"), HasSubstr("pickled Python objects"));
  EXPECT_THAT(refusal(*folder / "stable-loc-scale-sample-data.npy"), HasSubstr("records"));
}

}  // namespace
}  // namespace tilery
