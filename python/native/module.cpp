#include <nanobind/nanobind.h>

namespace tiepoint::python {

void bind_estimators(nanobind::module_& module);
void bind_batch(nanobind::module_& module);
void bind_two_view(nanobind::module_& module);
void bind_clouds(nanobind::module_& module);
void bind_stitch(nanobind::module_& module);

}  // namespace tiepoint::python

NB_MODULE(_native, module) {
  using namespace tiepoint::python;
  module.attr("__version__") = TIEPOINT_VERSION;
  bind_estimators(module);
  bind_batch(module);
  bind_two_view(module);
  bind_clouds(module);
  bind_stitch(module);
}
