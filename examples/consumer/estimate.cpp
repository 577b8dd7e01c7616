#include <tiepoint/estimate/homography.h>

#include <iostream>

int main() {
  const tiepoint::Points<2> a = 300 * tiepoint::Points<2>::Random(100, 2);
  tiepoint::Points<2> b = (2 * a).rowwise() + Eigen::RowVector2d(40, 10);
  b.bottomRows(30) = 600 * tiepoint::Points<2>::Random(30, 2);  // Wrong matches.

  const auto estimate = tiepoint::find_homography(a, b);
  if (!estimate.ok()) {
    std::cerr << name(estimate.status) << '\n';
    return 1;
  }
  std::cout << estimate.inlier_count << " inliers\n" << *estimate.model << '\n';
}
