#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "accuracy/panels.h"
#include "tiepoint/geometry/camera.h"
#include "tiepoint/geometry/points.h"
#include "tiepoint/geometry/rigid.h"

namespace tiepoint::testing {

inline constexpr Size kPhotoSize{640, 480};
inline constexpr Camera kPhotoCamera{620, 620, 319.5, 239.5};

/// Each pair of photos is matched in three ways: SIFT at a ratio of 0.8, SIFT at 0.95, and ORB.
inline constexpr std::array<std::string_view, 3> kSuites = {"SIFT", "dirty SIFT", "ORB"};
using SuiteMatches = std::array<Matches, kSuites.size()>;

/// Two rendered photos of a flat picture.
struct FlatPair {
  SuiteMatches matches;
  Eigen::Matrix3d b_from_a;
};

enum class Warp { similarity, affine, perspective };

std::vector<FlatPair> flat_pairs(Warp warp);

/// Two rendered photos of a street: cluttered, with one dominant wall, or with repeating windows.
struct StreetPair {
  SuiteMatches matches;
  std::vector<Panel> panels;
  Rigid a_from_world;
  Rigid b_from_world;

  Rigid b_from_a() const;
  /// What a pixel shows, in its camera's frame; NaN for the sky.
  Eigen::Vector3d seen(const Rigid& camera_from_world, const Eigen::Vector2d& pixel) const;
};

const std::vector<StreetPair>& street_pairs();

/// Matches between photos that have nothing in common.
std::vector<SuiteMatches> unrelated_pairs();

}  // namespace tiepoint::testing
