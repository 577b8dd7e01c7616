#include <nanobind/nanobind.h>

namespace tiepoint::python {

void bind_estimators(nanobind::module_& module);

}  // namespace tiepoint::python

NB_MODULE(_native, module) {
  using namespace tiepoint::python;
  module.attr("__version__") = TIEPOINT_VERSION;
  bind_estimators(module);
#ifndef TIEPOINT_ESTIMATORS_ONLY
#endif
}
