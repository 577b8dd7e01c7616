#include <Eigen/SparseCholesky>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/place/place.h"
#include "tiepoint/stitch/shift.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Vector2d;
using Sparse = Eigen::SparseMatrix<double>;

// Set by trial, on handheld panoramas.
constexpr double kCellsPerDiagonal = 26;
// What bending, stretching and moving the mesh cost, beside 1 for missing a match by as much.
constexpr double kBending = 0.3;
constexpr double kStretching = 0.01;
constexpr double kMoving = 0.0003;
/// From round to round a match must come closer to count, in diagonals.
constexpr std::array kTolerances = {0.02, 0.006, 0.002, 0.001};

/// Whether the matches are apart only here and there, as by noise, and nowhere together.
bool aligned(const Link& link, std::span<const Placement> photos) {
  constexpr double kUnseen = 2e-4;  // In diagonals, but no less than half a pixel.
  constexpr double kStrays = 0.04;
  Shifts shifts;
  for (const AffineMatch& match : link.matches) {
    if (const auto b = photos[link.b].pixel(photos[link.a].ray(match.a))) {
      shifts.push_back({match.a, match.b - *b, &match});
    }
  }
  const double unseen = std::max(0.5, kUnseen * photos[link.b].size.diagonal());
  const auto apart = std::ranges::count_if(shifts, [&](const Shift& shift) {
    return shift.by.norm() > unseen && local_shift(shifts, shift.at).first.norm() > unseen;
  });
  return apart <= 2 + kStrays * link.matches.size();
}

/// Adds weight * (the sum of factors[k] * offsets[nodes[k]])² to a lower triangle.
template <std::size_t N>
void add_square(Sparse& matrix, double weight, const std::array<int, N>& nodes,
                const std::array<double, N>& factors) {
  for (std::size_t i = 0; i < N; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      matrix.coeffRef(nodes[i], nodes[j]) += weight * factors[i] * factors[j];
    }
  }
}

/// The lower triangle of a thin plate under tension, on weak springs.
Sparse stiffness_of(const Mesh& mesh) {
  const int down = mesh.columns;
  Sparse matrix(mesh.rows * down, mesh.rows * down);
  matrix.reserve(Eigen::VectorXi::Constant(matrix.cols(), 7));
  for (int row = 0; row < mesh.rows; ++row) {
    for (int column = 0; column < mesh.columns; ++column) {
      const int n = row * down + column;
      add_square<1>(matrix, kMoving, {n}, {1});
      for (const auto& [step, room] : {std::pair(1, column), std::pair(down, row)}) {
        if (room > 0) add_square<2>(matrix, kStretching, {n - step, n}, {1, -1});
        if (room > 1) add_square<3>(matrix, kBending, {n - 2 * step, n - step, n}, {1, -2, 1});
      }
      if (row > 0 && column > 0) {
        add_square<4>(matrix, 2 * kBending, {n - down - 1, n - down, n - 1, n}, {1, -1, -1, 1});
      }
    }
  }
  return matrix;
}

/// A new mesh for photo `index`, given the present ones of all.
Mesh refit(int index, std::span<const Placement> photos, std::span<const Link> links,
           double tolerance) {
  Placement rigid = photos[index];
  const Mesh present = std::exchange(rigid.mesh, {});
  const Size size = rigid.size;
  const double cell = size.diagonal() / kCellsPerDiagonal;
  Mesh mesh{2 + static_cast<int>(size.width / cell), 2 + static_cast<int>(size.height / cell)};
  Sparse matrix = stiffness_of(mesh);
  Eigen::MatrixX2d pull = Eigen::MatrixX2d::Zero(matrix.rows(), 2);
  const auto pin = [&](const Vector2d& here, const Placement& other, const Vector2d& there) {
    const auto partner = rigid.pixel(other.ray(there));
    if (!partner) return;
    const Vector2d offset = present.offset(here, size);
    const Vector2d gap = *partner - here - offset;
    const double weight = 1 / (1 + (gap / (tolerance * size.diagonal())).squaredNorm());
    const auto [nodes, shares] = mesh.cell(here, size);
    add_square(matrix, weight, nodes, shares);
    for (int i = 0; i < 4; ++i) pull.row(nodes[i]) += weight * shares[i] * (offset + gap / 2);
  };
  for (const Link& link : links) {
    if (link.a != index && link.b != index) continue;
    for (const AffineMatch& match : link.matches) {
      link.a == index ? pin(match.a, photos[link.b], match.b)
                      : pin(match.b, photos[link.a], match.a);
    }
  }
  const Eigen::MatrixX2d offsets =
      Eigen::SimplicialLDLT<Sparse, Eigen::Lower, Eigen::NaturalOrdering<int>>(matrix).solve(pull);
  mesh.offsets.assign(offsets.rowwise().begin(), offsets.rowwise().end());
  return mesh;
}

}  // namespace

std::vector<Placement> absorb_parallax(std::vector<Placement> photos, std::span<const Link> links,
                                       int threads) {
  std::vector<bool> apart(photos.size());
  for (const Link& link : links) {
    if (!aligned(link, photos)) apart[link.a] = apart[link.b] = true;
  }
  for (const double tolerance : kTolerances) {
    const std::vector<Placement> present = photos;
    parallel_for(static_cast<int>(photos.size()), threads, [&](int i) {
      if (apart[i]) photos[i].mesh = refit(i, present, links, tolerance);
    });
  }
  return photos;
}

}  // namespace tiepoint::stitching
