// Relative pose with an unknown focal length, which both views share.

#include <Eigen/LU>
#include <stdexcept>

#include "tiepoint/estimate/relative/pose_search.h"
#include "tiepoint/geometry/sightings.h"
#include "tiepoint/models/models.h"
#include "tiepoint/refine/least_squares.h"
#include "tiepoint/refine/parameters.h"
#include "tiepoint/robust/rows.h"

namespace tiepoint {
namespace {

/// The stored rows of side a and of side b, in doubles.
std::array<Points<2>, 2> points_of(const Dataset& data) {
  std::array<Points<2>, 2> sides = {Points<2>(data.size(), 2), Points<2>(data.size(), 2)};
  for (int row = 0; row < data.size(); ++row) {
    for (int c = 0; c < 4; ++c) sides[c / 2](row, c % 2) = data.exact(row, c);
  }
  return sides;
}

/// The best model at a given focal length among the rows near `fit`; empty if there is none.
Parameters model_at(double focal, const Pipeline& pipeline, Finding fit) {
  // As for an inner RANSAC.
  constexpr int kEnoughRows = 400;
  constexpr int kTrials = 256;
  fit.threshold *= 8;
  const auto [a, b] = points_of(pipeline.inliers(fit, kEnoughRows));
  const Camera camera{focal, focal};
  const auto pose = find_relative_pose(a, b, camera, camera, {},
                                       {.max_trials = kTrials, .seed = pipeline.options().seed})
                        .model;
  if (!pose || !pose->translation) return {};
  write_pose({pose->rotation, *pose->translation}, fit.model.data());
  const Eigen::DiagonalMatrix<double, 3> to_ray(1, 1, focal);
  RowMajor3::Map(fit.model.data()) = to_ray * matrix_at(fit.model.data()) * to_ray;
  fit.model.back() = focal;
  return fit.model;
}

/// Vuong's test (1989), on each row's MSAC score: whether `fit` leads by clearly more than chance.
bool clearly_beats(const Pipeline& pipeline, const Finding& fit, ParametersView rival) {
  constexpr double kDeviations = 1.645;  // One-sided, at 95%.
  const auto costs = [&](ParametersView model) -> Eigen::ArrayXf {
    const Residuals residuals(pipeline.problem(), model);
    return Eigen::ArrayXf::Map(residuals.squared().data(), pipeline.data().size())
        .unaryExpr([limit = static_cast<float>(fit.threshold * fit.threshold)](float squared) {
          return std::min(limit, squared) / limit;
        });
  };
  const Eigen::ArrayXf lead = costs(rival) - costs(fit.model);
  return lead.sum() > kDeviations * lead.matrix().norm();
}

/// The loss has several minima along the focal length, above all where a plane dominates. So poses
/// are searched afresh at a quarter more and less. A better one is adopted, and unless the last
/// such pair is clearly worse, the fit is degenerate.
Finding weigh_other_focal_lengths(const Pipeline& pipeline, Finding fit) {
  constexpr int kRounds = 3;
  constexpr double kFactor = 1.25;
  for (int round = 0; round < kRounds; ++round) {
    const Finding before = fit;
    bool clear = true;
    for (const double factor : {1 / kFactor, kFactor}) {
      const Parameters rival = model_at(factor * before.model.back(), pipeline, before);
      if (rival.empty()) continue;
      clear = clear && clearly_beats(pipeline, before, rival);
      if (pipeline.options().refine)
        fit = pipeline.better(fit, pipeline.refit(rival, before.threshold),
                              std::min(before.threshold, 2 * before.noise.core));
    }
    if (std::abs(std::log(fit.model.back() / before.model.back())) < std::log(kFactor) / 4) {
      return clear ? fit : Finding{Status::degenerate};
    }
  }
  return {Status::degenerate};
}

/// The relative error that the focal length is likely to have. Near a critical motion (Sturm 2001),
/// such as a move without a turn or an orbit round one point, noise is not its only source: the
/// least fault in the assumed camera moves it far. So the model is refitted under each such fault.
double focal_error(const Pipeline& pipeline, const ProblemFactory& model, const Finding& fit) {
  // What is usual in a camera that corrects its lens: a principal point this share of the diagonal
  // off centre, and this share of distortion in the corners.
  constexpr double kOffCentre = 0.005;
  constexpr double kDistortion = 0.005;
  constexpr int kEnoughRows = 256;
  constexpr int kSteps = 6;
  const Eigen::MatrixXd information = dynamic_cast<const LeastSquaresProblem&>(pipeline.problem())
                                          .information(fit.model, fit.noise.loss);
  const Eigen::Index last = information.rows() - 1;
  const double from_noise = std::pow(fit.noise.sigma, 2) * information.inverse()(last, last);
  if (!(from_noise > 0)) return HUGE_VAL;

  const auto inliers = points_of(pipeline.inliers(fit, kEnoughRows));
  const auto focal_under = [&](const Eigen::RowVector2d& shift, double distortion) {
    auto sides = inliers;
    for (Points<2>& side : sides) {  // A corner lies half a diagonal from the middle.
      for (auto point : side.rowwise())
        point = point * (1 + 4 * distortion * point.squaredNorm()) + shift;
    }
    const Dataset data({sides[0].data(), 2, {0, 0}}, {sides[1].data(), 2, {0, 0}},
                       static_cast<int>(sides[0].rows()));
    Parameters refitted = fit.model;
    model(data)->polish(refitted, {HUGE_VAL, 1}, Extent::input, kSteps);
    return refitted.back();
  };
  const Eigen::Array3d faulty(focal_under({kOffCentre, 0}, 0), focal_under({0, kOffCentre}, 0),
                              focal_under({0, 0}, kDistortion));
  return std::sqrt(from_noise + (faulty / focal_under({0, 0}, 0)).log().square().sum());
}

}  // namespace

Camera centred_camera(double focal_length, Size size) {
  return {focal_length, focal_length, (size.width - 1) / 2.0, (size.height - 1) / 2.0};
}

Estimate<RelativePose> find_relative_pose(const PointsView<2>& a, const PointsView<2>& b,
                                          const Hints& hints, const RansacOptions& options) {
  constexpr double kMostFocalError = 0.1;
  const int rows = checked_rows("a", a.rows(), "b", b.rows(), hints, options);
  if (!hints.size_a || !hints.size_b) {
    throw std::invalid_argument(
        "without cameras, the principal point is the middle of each image; give size_a and size_b");
  }
  const double unit = hints.size_b->diagonal();
  const auto points_a = sightings(centred_camera(unit, *hints.size_a), a, false);
  const auto points_b = sightings(centred_camera(unit, *hints.size_b), b, false);
  Dataset data(side_of_rays(points_a), side_of_rays(points_b), rows, hints.quality);
  const Background background = image_background(data, hints, unit, unit);
  const TransferSetup transfer{background.spots * 0.5};
  const SceneModels models{shared_focal_model({.slack = prepare_votes(data, background, options)}),
                           focal_rotation_model(transfer), homography_model(transfer)};
  PoseSearch found(data, background, models, options);

  const Pipeline& pipeline = found.pipeline();
  const bool turned = found.scene == Scene::rotation_only;
  Finding& fit = found.fit;
  if (fit.ok() && pipeline.exact_solutions().size() > 1) fit.status = Status::too_few_points;
  if (fit.ok() && !turned) fit = weigh_other_focal_lengths(pipeline, std::move(fit));
  // Any focal length suits some pose of a plane.
  if (fit.ok() &&
      ((found.plane && found.plane->explains(fit)) ||
       !(focal_error(pipeline, turned ? models.turning : models.moving, fit) < kMostFocalError))) {
    fit.status = Status::degenerate;
  }
  return pipeline.conclude(fit, [&](ParametersView model) {
    RelativePose pose{matrix_at(&model[9]), {}, found.scene, {}, model.back() * unit};
    if (!turned) pose.translation = pose_at(model.data()).translation;
    return pose;
  });
}

}  // namespace tiepoint
