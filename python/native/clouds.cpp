#include <nanobind/stl/filesystem.h>

#include "results.h"
#include "tiepoint/cloud/planes.h"
#include "tiepoint/cloud/registration.h"
#include "tiepoint/estimate/rigid.h"
#include "tiepoint/io/cloud_file.h"

// Each returns the fields of a result, which tiepoint/clouds.py puts together and documents.

namespace tiepoint::python {

using namespace nb::literals;

void bind_clouds(nb::module_& module) {
  module.def("read_cloud", [](const Path& path) {
    Cloud cloud = released([&] { return read_cloud(path); });
    return nb::make_tuple(std::move(cloud.points), cloud.warnings);
  });
  module.def(
      "find_planes",
      [](nb::handle points, int count, nb::handle normal, nb::handle within,
         const nb::dict& keywords) {
        const Array rows("points", points, Eigen::Dynamic);
        const auto options = to_options<FitOptions>(keywords);
        const std::optional<Facing> facing = to_facing(normal, within);
        Planes found = released(
            [&] { return find_planes(rows.points<Eigen::Dynamic>(), count, options, facing); });
        nb::list planes;
        for (Fit<Hyperplane>& plane : found.planes) {
          planes.append(nb::make_tuple<nb::rv_policy::copy>(
              plane.model->normal, plane.model->offset, plane.threshold, plane.sigma));
        }
        const auto size = std::ssize(found.labels);
        return nb::make_tuple(found.status, planes,
                              Eigen::VectorXi(Eigen::VectorXi::Map(found.labels.data(), size)),
                              Eigen::VectorXd(Eigen::VectorXd::Map(found.residuals.data(), size)));
      },
      "points"_a.none(), "count"_a, "normal"_a.none(), "within"_a.none(), "options"_a);
  module.def(
      "register_clouds",
      [](nb::handle a, nb::handle b, const nb::dict& keywords) {
        const Array from("a", a, 3);
        const Array to("b", b, 3);
        const auto options = to_options<RegistrationOptions>(keywords);
        const Registration found =
            released([&] { return register_clouds(from.points<3>(), to.points<3>(), options); });
        const nb::object matrix =
            found.model ? nb::cast(Motion{found.model->rotation, found.model->translation}.matrix())
                        : nb::none();
        return nb::make_tuple(found.status, matrix, found.overlap, found.rms, found.voxel);
      },
      "a"_a.none(), "b"_a.none(), "options"_a);
}

}  // namespace tiepoint::python
