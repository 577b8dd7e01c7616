// How a model reads one side of a row: the two layouts of geometry/sightings.h.

#include "tiepoint/core/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tiepoint::HWY_NAMESPACE {

/// (x, y), on the image plane z = 1.
struct Pinhole {
  static constexpr int kColumns = 2;

  template <class T>
  static HWY_INLINE Vector3<T> ray(const T* seen) {
    return {seen[0], seen[1], T(1.0)};
  }

  /// The gradient of line·ray over the image.
  template <class T>
  static HWY_INLINE std::array<T, 2> gradient(const Vector3<T>& line, const T* /*seen*/) {
    return {line[0], line[1]};
  }

  /// What a point's x and y are divided by to give its image; negative behind the camera.
  template <class T>
  static HWY_INLINE T depth(const Vector3<T>& point, const T* /*seen*/) {
    return point[2];
  }
};

/// (x, y, z, slope), on a curved image surface. Near a sighting, its tangent plane stands in for
/// it, which gives distances in pixels to first order (Terekhov and Larsson 2023).
struct WideLens {
  static constexpr int kColumns = 4;

  template <class T>
  static HWY_INLINE Vector3<T> ray(const T* seen) {
    return {seen[0], seen[1], seen[2]};
  }

  template <class T>
  static HWY_INLINE std::array<T, 2> gradient(const Vector3<T>& line, const T* seen) {
    const T rise = line[2] * seen[3];
    return {line[0] + rise * seen[0], line[1] + rise * seen[1]};
  }

  template <class T>
  static HWY_INLINE T depth(const Vector3<T>& point, const T* seen) {
    return (point[2] - seen[3] * (point[0] * seen[0] + point[1] * seen[1])) /
           (seen[2] - seen[3] * (seen[0] * seen[0] + seen[1] * seen[1]));
  }
};

/// The rows of a model between two images.
template <class Sight>
struct TwoViews {
  static constexpr int kColumnsA = Sight::kColumns;
  static constexpr int kColumnsB = Sight::kColumns;
  template <class T>
  using Row = std::array<T, kColumnsA + kColumnsB>;

  template <class T>
  static HWY_INLINE Vector3<T> ray_a(const Row<T>& row) {
    return Sight::ray(&row[0]);
  }
  template <class T>
  static HWY_INLINE Vector3<T> ray_b(const Row<T>& row) {
    return Sight::ray(&row[kColumnsA]);
  }
};

}  // namespace tiepoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
