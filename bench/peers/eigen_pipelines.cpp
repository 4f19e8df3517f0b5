// Some of bench/python/expressions/pipelines.py as loops over Eigen's matrices of fixed size, for
// ctypes. Each takes its inputs and then its outputs. Eigenvalues are found in closed form.
#include <Eigen/Dense>
#include <cstdint>

namespace {

template <int rows, int columns = 1>
using Fixed = Eigen::Matrix<float, rows, columns, columns == 1 ? Eigen::ColMajor : Eigen::RowMajor>;
using Solver = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f>;

template <int rows, int columns = 1>
auto item(float* memory, std::int64_t number = 0) {
  return Eigen::Map<Fixed<rows, columns>>(memory + number * rows * columns);
}

void for_each_item(std::int64_t count, const auto& work) {
#pragma omp parallel for
  for (std::int64_t i = 0; i < count; ++i) work(i);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void normals(std::int64_t count, float* const* arrays) {
  for_each_item(count, [&](std::int64_t i) {
    Eigen::Matrix<float, 16, 3> offsets = item<16, 3>(arrays[0], i);
    offsets.rowwise() -= offsets.colwise().mean().eval();
    Solver solver;
    solver.computeDirect(offsets.transpose().lazyProduct(offsets));
    const Eigen::Vector3f least = solver.eigenvectors().col(0);
    item<3>(arrays[1], i) = least * (least.z() < 0 ? -1.F : 1.F);
  });
}

void anisotropy(std::int64_t count, float* const* arrays) {
  const Fixed<6, 64> weights = item<64, 7>(arrays[1]).leftCols<6>().transpose();
  for_each_item(count, [&](std::int64_t i) {
    const Fixed<64> logs = item<64>(arrays[0], i).array().log();
    const Fixed<6> d = weights.lazyProduct(logs);
    Eigen::Matrix3f tensor;
    tensor << d[0], d[1], d[3], d[1], d[2], d[4], d[3], d[4], d[5];
    Solver solver;
    const Eigen::Array3f values =
        solver.computeDirect(tensor, Eigen::EigenvaluesOnly).eigenvalues();
    arrays[2][i] =
        std::sqrt(1.5F * (values - values.mean()).square().sum() / values.square().sum());
  });
}

void kalman_step(std::int64_t count, float* const* arrays) {
  const Fixed<6, 6> motion = item<6, 6>(arrays[3]);
  const Fixed<6, 6> drift = item<6, 6>(arrays[4]);
  const Fixed<3, 6> sensor = item<3, 6>(arrays[5]);
  const Fixed<3, 3> noise = item<3, 3>(arrays[6]);
  for_each_item(count, [&](std::int64_t i) {
    const Fixed<6> state = motion * item<6>(arrays[0], i);
    const Fixed<6, 6> spread = motion * item<6, 6>(arrays[1], i) * motion.transpose() + drift;
    const Fixed<3, 6> seen = sensor * spread;
    const Fixed<3, 3> expected = seen * sensor.transpose() + noise;
    const Fixed<3, 6> gain = expected.inverse() * seen;
    item<6>(arrays[7], i) = state + gain.transpose() * (item<3>(arrays[2], i) - sensor * state);
    item<6, 6>(arrays[8], i) = spread - gain.transpose() * seen;
  });
}

void gating(std::int64_t count, float* const* arrays) {
  for_each_item(count, [&](std::int64_t i) {
    const Eigen::LLT<Eigen::Matrix4f> factor(item<4, 4>(arrays[0], i));
    const Fixed<4> whitened = factor.matrixL().solve(item<4>(arrays[1], i));
    const Eigen::Array4f scales = factor.matrixLLT().diagonal();
    arrays[2][i] = 0.5F * whitened.squaredNorm() + scales.log().sum();
  });
}

void stress(std::int64_t count, float* const* arrays) {
  for_each_item(count, [&](std::int64_t i) {
    const Fixed<3, 3> deformation = item<3, 3>(arrays[0], i);
    const Fixed<3, 3> inverse = deformation.inverse().transpose();
    item<3, 3>(arrays[1], i) =
        2 * (deformation - inverse) + 5 * std::log(deformation.determinant()) * inverse;
  });
}

void alignment(std::int64_t count, float* const* arrays) {
  for_each_item(count, [&](std::int64_t i) {
    const Eigen::Matrix3f product = item<8, 3>(arrays[1], i).transpose() * item<8, 3>(arrays[0], i);
    const Eigen::JacobiSVD<Eigen::Matrix3f> svd(product, Eigen::ComputeFullU | Eigen::ComputeFullV);
    item<3, 3>(arrays[2], i) = svd.matrixU() * svd.matrixV().transpose();
  });
}

}  // extern "C"
#pragma GCC visibility pop
