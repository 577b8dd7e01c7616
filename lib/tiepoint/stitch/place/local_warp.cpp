#include <Eigen/SparseCholesky>

#include "tiepoint/core/parallel.h"
#include "tiepoint/stitch/place/place.h"
#include "tiepoint/stitch/shift.h"

namespace tiepoint::stitching {
namespace {

using Eigen::Vector2d;
using Sparse = Eigen::SparseMatrix<double>;
using Entries = std::vector<Eigen::Triplet<double>>;

// Set by trial, on handheld panoramas.
constexpr double kCellsPerDiagonal = 26;
// What bending, stretching and moving the mesh cost, beside 1 for missing a match by as much.
constexpr double kBending = 0.3;
constexpr double kStretching = 0.01;
constexpr double kMoving = 0.0003;
/// From round to round a match must come closer to count, in diagonals.
constexpr std::array kTolerances = {0.02, 0.006, 0.002, 0.001};

/// A point of one photo, and the same point in another.
struct Pin {
  Vector2d here;
  int other;
  Vector2d there;
};

/// Whether the matches are apart only here and there, as by noise, and nowhere together.
bool aligned(const Link& link, std::span<const Placement> photos) {
  constexpr double kUnseen = 2e-4;  // In diagonals, but no less than half a pixel.
  constexpr double kStrays = 0.04;
  Shifts shifts;
  for (const AffineMatch& match : link.matches) {
    if (const auto b = photos[link.b].pixel(photos[link.a].ray(match.a)))
      shifts.push_back({match.a, match.b - *b, &match});
  }
  const double unseen = std::max(0.5, kUnseen * photos[link.b].size.diagonal());
  const auto apart = std::ranges::count_if(shifts, [&](const Shift& shift) {
    return shift.by.norm() > unseen && local_shift(shifts, shift.at).first.norm() > unseen;
  });
  return apart <= 2 + kStrays * link.matches.size();
}

/// Adds weight * (the sum of factors[k] * offsets[nodes[k]])² to the cost.
template <std::size_t N>
void add_square(Entries& entries, double weight, const std::array<int, N>& nodes,
                const std::array<double, N>& factors) {
  for (std::size_t i = 0; i < N; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      entries.emplace_back(nodes[i], nodes[j], weight * factors[i] * factors[j]);
    }
  }
}

/// The lower triangle of a thin plate under tension, on weak springs.
Sparse stiffness_of(const Mesh& mesh) {
  Entries entries;
  const int down = mesh.columns;
  for (int row = 0; row < mesh.rows; ++row) {
    for (int column = 0; column < mesh.columns; ++column) {
      const int n = row * down + column;
      add_square<1>(entries, kMoving, {n}, {1});
      for (const auto& [step, room] : {std::pair(1, column), std::pair(down, row)}) {
        if (room > 0) add_square<2>(entries, kStretching, {n - step, n}, {1, -1});
        if (room > 1) add_square<3>(entries, kBending, {n - 2 * step, n - step, n}, {1, -2, 1});
      }
      if (row > 0 && column > 0) {
        add_square<4>(entries, 2 * kBending, {n - down - 1, n - down, n - 1, n}, {1, -1, -1, 1});
      }
    }
  }
  Sparse matrix(mesh.rows * down, mesh.rows * down);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

/// Fits one photo's mesh, again and again as its partners' change.
class MeshFit {
 public:
  MeshFit(const Placement& photo, std::vector<Pin> pins) : rigid_(photo), pins_(std::move(pins)) {
    const double cell = photo.size.diagonal() / kCellsPerDiagonal;
    mesh_.columns = 2 + static_cast<int>(photo.size.width / cell);
    mesh_.rows = 2 + static_cast<int>(photo.size.height / cell);
    stiffness_ = stiffness_of(mesh_);
    solver_.analyzePattern(stiffness_);
  }

  const Mesh& mesh() const { return mesh_; }

  void refit(std::span<const Placement> photos, double tolerance) {
    Sparse matrix = stiffness_;
    Eigen::MatrixX2d pull = Eigen::MatrixX2d::Zero(matrix.rows(), 2);
    for (const Pin& pin : pins_) {
      const auto partner = rigid_.pixel(photos[pin.other].ray(pin.there));
      if (!partner) continue;
      const Vector2d offset = mesh_.offset(pin.here, rigid_.size);
      const Vector2d gap = *partner - pin.here - offset;
      const double weight = 1 / (1 + (gap / (tolerance * rigid_.size.diagonal())).squaredNorm());
      const auto [nodes, shares] = mesh_.cell(pin.here, rigid_.size);
      for (int i = 0; i < 4; ++i) {
        pull.row(nodes[i]) += weight * shares[i] * (offset + gap / 2);
        for (int j = 0; j <= i; ++j) {
          matrix.coeffRef(nodes[i], nodes[j]) += weight * shares[i] * shares[j];
        }
      }
    }
    solver_.factorize(matrix);
    const Eigen::MatrixX2d offsets = solver_.solve(pull);
    mesh_.offsets.assign(offsets.rowwise().begin(), offsets.rowwise().end());
  }

 private:
  Placement rigid_;
  std::vector<Pin> pins_;
  Mesh mesh_;
  Sparse stiffness_;
  Eigen::SimplicialLDLT<Sparse, Eigen::Lower, Eigen::NaturalOrdering<int>> solver_;
};

}  // namespace

std::vector<Placement> absorb_parallax(std::vector<Placement> photos, std::span<const Link> links,
                                       int threads) {
  const int count = static_cast<int>(photos.size());
  std::vector<std::vector<Pin>> pins(count);
  std::vector<bool> apart(count);
  for (const Link& link : links) {
    if (!aligned(link, photos)) apart[link.a] = apart[link.b] = true;
    for (const AffineMatch& match : link.matches) {
      pins[link.a].push_back({match.a, link.b, match.b});
      pins[link.b].push_back({match.b, link.a, match.a});
    }
  }
  std::vector<std::optional<MeshFit>> fits(count);
  for (const double tolerance : kTolerances) {
    parallel_for(count, threads, [&](int i) {
      if (!apart[i]) return;
      if (!fits[i]) fits[i].emplace(photos[i], std::move(pins[i]));
      fits[i]->refit(photos, tolerance);
    });
    for (int i = 0; i < count; ++i) {
      if (fits[i]) photos[i].mesh = fits[i]->mesh();
    }
  }
  return photos;
}

}  // namespace tiepoint::stitching
