// examples/package/main.cpp on Eigen Tensor. `./dev bench` compares their compile times.
#define EIGEN_USE_THREADS
#include <iostream>
#include <thread>
#include <unsupported/Eigen/CXX11/Tensor>

int main() {
  using Matrix = Eigen::Tensor<float, 2, Eigen::RowMajor>;
  using Pair = Eigen::array<Eigen::Index, 2>;
  const auto threads = static_cast<int>(std::thread::hardware_concurrency());
  Eigen::ThreadPool pool(threads);
  const Eigen::ThreadPoolDevice device(&pool, threads);
  const Eigen::array<Eigen::Index, 1> down{0};
  const Eigen::array<Eigen::Index, 1> across{1};
  const auto in_each_row = [](const auto& v) {
    return v.eval().reshape(Pair{1, 3}).broadcast(Pair{4, 1});
  };
  const auto in_each_column = [](const auto& v) {
    return v.eval().reshape(Pair{4, 1}).broadcast(Pair{1, 3});
  };

  Matrix x(4, 3);
  x.setValues({{1, 9, 4}, {2, 3, 8}, {7, 5, 6}, {3, 8, 1}});
  Matrix z(4, 3);
  z.device(device) = x - in_each_row(x.mean(down));
  z.device(device) = z / in_each_row(z.square().mean(down).sqrt());
  Matrix softmax(4, 3);
  softmax.device(device) = (z - in_each_column(z.maximum(across))).exp();
  softmax.device(device) = softmax / in_each_column(softmax.sum(across));
  Eigen::Tensor<Eigen::Index, 1, Eigen::RowMajor> best(4);
  best.device(device) = softmax.argmax(1);
  std::cout << best << '\n';
}
