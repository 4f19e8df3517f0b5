#pragma once

// The ends of the help texts. A test runs each line that starts with "  tilery".
namespace tilery::cli {

inline constexpr const char* general_examples = R"(Examples:
  tilery eval 'mean(x, axis=0)' x=table.csv
  tilery eigh matrices.npy --values w.npy --vectors v.npy
  tilery eval --help)";

inline constexpr const char* eval_examples = R"(Examples:
  tilery eval 'sum(arange(101))'
  tilery eval 'mean(abs(x - roll(x, 1, axis=0)))' x=image.npy
  tilery eval 'd = x - mean(x, axis=0); d / std(d, axis=0)' x=table.csv:width,height -o z.csv
  tilery eval 'svd(a @ b)' a=arrays.npz:a b=arrays.npz:b -o factors.npz
  tilery eval 'x.T' x=image.npy -o turned.npy --memory-limit 512M

Functions have the names of the Python array API standard, without a prefix.)";

inline constexpr const char* eigh_examples = R"(Examples:
  tilery eigh matrices.npy
  tilery eigh matrices.npy --values w.csv --vectors v.npy
  tilery eigh arrays.npz:a --values w.npy --method jacobi)";

inline constexpr const char* slices_examples = R"(Examples:
  tilery slices '(i, j) -> ((i - 1) mod 3, j)' --domain 4x128 --tile 1x64
  tilery slices '(i)[n] -> (i floordiv n)' --symbol n=3 --domain 10 --tile 4 --json)";

}  // namespace tilery::cli
