#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalogue/estimators.h"
#include "command.h"
#include "report.h"
#include "tiepoint/io/cell.h"
#include "tiepoint/io/cloud_file.h"
#include "tiepoint/plot/fit_plots.h"

namespace tiepoint::app {
namespace {

using Columns = Points<Eigen::Dynamic>;

Eigen::VectorXd direction_from(const std::string& text) {
  std::vector<std::string_view> cells;
  split_cells(text, ',', cells);
  Eigen::VectorXd direction(cells.size());
  for (int i = 0; i < direction.size(); ++i) {
    const auto number = read_quantity(cells[i], '.');
    if (!number || !number->unit.empty()) {
      throw std::invalid_argument(
          fmt::format("--normal is {}; give numbers such as 0,0,1", excerpt(text)));
    }
    direction[i] = number->value;
  }
  return direction;
}

/// "2.5 × area − 3 × age + 7", with a line to a term if there are many.
std::string sum_text(const Eigen::VectorXd& factors, std::span<const std::string> names,
                     double constant) {
  const auto term = [&](double value) {
    return fmt::format("{}{} {:.10g}", factors.size() > 3 ? '\n' : ' ', value < 0 ? '-' : '+',
                       std::abs(value));
  };
  std::string text = fmt::format("{:.10g} * {}", factors[0], names[0]);
  for (int i = 1; i < factors.size(); ++i) {
    text += fmt::format("{} * {}", term(factors[i]), names[i]);
  }
  return text + term(constant);
}

/// Every shape that can be fitted, with its columns; 0 for any number.
std::vector<catalogue::Shape> shapes() {
  std::vector<catalogue::Shape> all = {{"line", 2}, {"plane", 3}, {"hyperplane", 0}};
  catalogue::for_each([&](const auto& entry) {
    std::ranges::copy_if(entry.signature.shapes, std::back_inserter(all), &catalogue::Shape::name);
  });
  return all;
}

std::string shape_names() {
  std::vector<std::string_view> all;
  for (const catalogue::Shape& shape : shapes()) all.emplace_back(shape.name);
  return fmt::format("{} or {}", fmt::join(all.begin(), all.end() - 1, ", "), all.back());
}

void add_field(Report& report, const char* name, double value) {
  report.json[name] = value;
  report.line(name, fmt::format("{:.10g}", value));
}

void add_field(Report& report, const char* name, const Eigen::VectorXd& value) {
  report.json[name] = vector_json(value);
  report.line(name, fmt::format("{:.10g}", fmt::join(value, ", ")));
}

class FitCommand : public Command {
 public:
  Usage usage() override {
    return {"fit",
            "Fit a line, a plane, a curved shape or a regression to a table or a point cloud",
            "tiepoint fit line flats.csv --x area --y price --plot fit.svg -o labelled.csv\n"
            "tiepoint fit plane scan.pcd --count 3 -o planes.ply",
            {{"SHAPE", &shape_, shape_names_, true},
             {"DATA", &path_, "A table, or a PLY or PCD cloud; - for standard input", true},
             {"--x", &x_names_, "The columns to use, by name or number; else all with numbers"},
             {"--y", &y_name_, "The column to predict; without it, distances are perpendicular"},
             {"--normal", &normal_, "Find only planes that face this way, as in 0,0,1"},
             {"-o,--output", &output_, "Write the rows or points back, labelled"},
             {"--plot", &plot_, "Draw the fit, as SVG"}},
            settings(options_) + settings(table_options_) +
                Settings{{"count", &count_, "Planes or lines to find, one after another"},
                         {"within", &within_, "Degrees that a plane may turn from --normal"}}};
  }

  Report run() override {
    options_.threads = table_options_.threads = threads;
    check_call();
    std::string bytes = read_data_file(path_);
    if (is_cloud_format(bytes)) return fit_cloud(std::move(bytes));

    table_.emplace(std::move(bytes), path_, table_options_);
    const std::vector<int> columns = choose_columns();
    for (const int column : columns) names_.push_back(table_->name(column));
    check_labelled_output(y_name_.empty() && columns.size() == 3);
    const Numbers numbers = table_->numbers(columns);
    std::ranges::for_each(numbers.warnings, warn);
    return y_name_.empty() ? fit_shape(numbers.values) : fit_column(numbers.values);
  }

 private:
  bool curved() const { return shape_ != "line" && !shape_.ends_with("plane"); }

  /// None for an unknown shape.
  std::optional<std::size_t> columns_wanted() const {
    for (const auto& [name, columns] : shapes()) {
      if (name == shape_) return columns;
    }
    return {};
  }

  void check_call() const {
    options_.validate();
    if (!columns_wanted()) {
      throw std::invalid_argument(
          fmt::format("cannot fit {}; give {}", excerpt(shape_), shape_names_));
    }
    if (curved() && (count_ != 1 || !normal_.empty() || !y_name_.empty() ||
                     options_.method != FitOptions().method)) {
      throw std::invalid_argument(
          fmt::format("--y, --count, --normal and --method are for lines and planes; choose the "
                      "columns of a {} with --x",
                      shape_));
    }
    if (!y_name_.empty() && (count_ != 1 || !normal_.empty())) {
      throw std::invalid_argument(
          "--count and --normal need perpendicular distances; leave out --y");
    }
    if (within_ && normal_.empty()) throw std::invalid_argument("--within needs --normal x,y,z");
    check_output(output_, std::array{path_, config});
    check_plot_output(plot_, std::array{path_, config, output_});
  }

  bool writes_cloud() const {
    return !table_ || extension(output_) == ".ply" || extension(output_) == ".pcd";
  }

  void check_labelled_output(bool are_points) const {
    if (output_.empty() || (writes_cloud() && are_points)) return;
    const std::array<std::string, 6> text = {"", ".csv", ".tsv", ".txt", ".xyz", extension(path_)};
    if (writes_cloud() || std::ranges::count(text, extension(output_)) == 0) {
      throw FileError(output_, "a labelled table is text; give a name that ends in .csv");
    }
  }

  /// The x columns, then the y column if there is one.
  std::vector<int> choose_columns() const {
    const std::size_t wanted = *columns_wanted();
    const bool has_y = !y_name_.empty();
    const int y = has_y ? table_->column(y_name_) : table_->find("y").value_or(-1);
    std::vector<int> columns;
    for (const std::string& name : x_names_) columns.push_back(table_->column(name));
    if (x_names_.empty()) {
      if (wanted == 3 && !has_y) return position_columns(*table_);
      columns = table_->numeric_columns();
      if (wanted == 2 && columns.size() > 2 && table_->find("x") && y >= 0) {
        columns = {*table_->find("x"), y};
      }
      if (has_y) std::erase(columns, y);
    }
    if (has_y) columns.push_back(y);

    for (const int column : columns) {
      if (std::ranges::count(columns, column) == 1) continue;
      throw std::invalid_argument(fmt::format("{} is chosen twice", excerpt(table_->name(column))));
    }
    // With --y, "line" is also what people call a regression on several chosen columns.
    const bool any_number = wanted == 0 || (has_y && !x_names_.empty());
    if (any_number ? columns.size() < 2 : columns.size() != wanted) {
      throw FileError(
          table_->source(),
          fmt::format("a {} needs {} columns of numbers, not {} ({}); choose them with --x and --y",
                      shape_, any_number ? "2 or more" : std::to_string(wanted), columns.size(),
                      table_->listing(columns)));
    }
    return columns;
  }

  Report report_on(const FitEvidence& fit) const {
    Report report = report_of(fit, table_ ? "rows" : "points", "");
    report.json["method"] = name(fit.method);
    report.json["columns"] = names_;
    if (fit.ok()) report.line("method", name(fit.method));
    if (fit.status == Status::no_consensus && table_) {
      report.reason += "; --method least_squares fits all of them regardless";
    }
    if (!fit.note.empty()) {
      report.json["note"] = fit.note;
      warn(fit.note);
    }
    return report;
  }

  void write_table(const FitEvidence& fit, std::span<const std::int32_t> labels = {}) const {
    const std::vector<double> numbers(labels.begin(), labels.end());
    std::vector<double> inliers(fit.inliers.begin(), fit.inliers.end());
    for (std::size_t i = 0; i < labels.size(); ++i) inliers[i] = labels[i] != 0;
    std::vector<AddedColumn> added = {{"residual", fit.residuals}, {"inlier", inliers}};
    if (count_ > 1) added.push_back({"label", numbers});
    if (!fit.probabilities.empty()) added.push_back({"probability", fit.probabilities});
    table_->write_with(output_, added);
  }

  Report fit_column(const Columns& values) const {
    const auto x = values.leftCols(values.cols() - 1);
    const std::vector<double> y(values.col(x.cols()).begin(), values.col(x.cols()).end());
    const Fit<Regression> fit = fit_regression(x, y, options_);
    Report report = report_on(fit);
    report.json["coefficients"] = report.json["intercept"] = nullptr;
    if (!fit.model) return report;

    report.json["coefficients"] = vector_json(fit.model->coefficients);
    report.json["intercept"] = fit.model->intercept;
    report.line("fit", names_.back() + " = " +
                           sum_text(fit.model->coefficients, names_, fit.model->intercept));
    if (!output_.empty()) write_table(fit);
    if (!plot_.empty()) write_file(plot_, plot_regression(x, y, fit, names_));
    return report;
  }

  Report fit_cloud(std::string bytes) {
    if (columns_wanted() == 2 || !x_names_.empty() || !y_name_.empty()) {
      throw FileError(path_, "is a point cloud; fit a shape in 3D, without --x and --y");
    }
    if (!output_.empty()) check_cloud_extension(output_);
    names_ = {"x", "y", "z"};
    const Cloud cloud = parse_cloud(std::move(bytes), path_);
    return fit_shape(cloud.points);
  }

  Report fit_shape(const PointsView<Eigen::Dynamic>& points) const {
    if (!curved()) return fit_planes(points);
    Report report;
    catalogue::for_each([&]<class Entry>(const Entry& entry) {
      if constexpr (Entry::kShownAsNumbers) {
        const auto is_it = [&](const catalogue::Shape& shape) {
          return shape.name && shape.name == shape_;
        };
        if (std::ranges::any_of(entry.signature.shapes, is_it)) report = fit_curved(entry, points);
      }
    });
    return report;
  }

  template <class Entry>
  Report fit_curved(const Entry& entry, const PointsView<Eigen::Dynamic>& points) const {
    const auto fit =
        entry.run({{catalogue::Call::borrow(points)}}, Entry::options_from(options_.ransac));
    Report report = report_of(fit, table_ ? "rows" : "points", "");
    report.json["columns"] = names_;
    entry.result.for_each([&](const auto& field) {
      report.json[field.name] = nullptr;
      if (fit.model) add_field(report, field.name, std::invoke(field.get, *fit.model));
    });
    if (!fit.ok()) return report;
    report.line("columns", fmt::format("{}", fmt::join(names_, ", ")));
    if (!plot_.empty()) write_file(plot_, plot_inliers(points, fit, names_));
    write_labelled(points, {fit},
                   std::vector<std::int32_t>(fit.inliers.begin(), fit.inliers.end()));
    return report;
  }

  void write_labelled(const PointsView<Eigen::Dynamic>& points, const FitEvidence& fit,
                      std::span<const std::int32_t> labels) const {
    if (output_.empty()) return;
    if (!writes_cloud()) return write_table(fit, labels);
    std::vector<Colour> colours(labels.size());
    std::ranges::transform(labels, colours.begin(), label_colour);
    write_cloud(output_, Eigen::Map<const Points<3>>(points.data(), points.rows(), 3),
                {colours, labels});
  }

  Report fit_planes(const PointsView<Eigen::Dynamic>& points) const {
    std::optional<Facing> facing;
    if (!normal_.empty()) facing = {direction_from(normal_), within_.value_or(Facing().within)};
    Planes found = find_planes(points, count_, options_, facing);
    if (found.ok() && !plot_.empty()) write_file(plot_, plot_planes(points, found, names_));

    FitEvidence first = found.ok() ? found.planes[0]
                                   : FitEvidence{{.status = found.status,
                                                  .inliers = {},
                                                  .residuals = {},
                                                  .skipped = found.skipped},
                                                 options_.method};
    first.residuals = std::move(found.residuals);
    first.inliers.resize(found.labels.size());
    Report report = report_on(first);
    report.json["normal"] = report.json["offset"] = nullptr;
    report.json["planes"] = Json::array();
    if (!found.ok()) return report;

    for (const Fit<Hyperplane>& fit : found.planes) {
      const auto& [normal, offset] = *fit.model;
      report.json["planes"].push_back({{"normal", vector_json(normal)},
                                       {"offset", offset},
                                       {"inliers", fit.inlier_count},
                                       {"threshold", fit.threshold},
                                       {"sigma", fit.sigma}});
      const std::string equation = sum_text(normal, names_, offset) + " = 0";
      if (count_ == 1) {
        report.line("fit", equation);
        break;
      }
      report.line(
          fmt::format("{} {}", shape_, report.json["planes"].size()),
          fmt::format("{}\n{} inliers within {:.3g}", equation, fit.inlier_count, fit.threshold));
    }
    for (const char* key : {"normal", "offset"}) report.json[key] = report.json["planes"][0][key];
    if (std::ssize(found.planes) < count_) {
      warn(fmt::format("found {} of the {} asked for; the rest of the data holds no more",
                       found.planes.size(), count_));
    }
    write_labelled(points, first, found.labels);
    return report;
  }

  const std::string shape_names_ = shape_names();
  std::string shape_;
  Path path_;
  std::vector<std::string> x_names_;
  std::string y_name_;
  std::string normal_;
  Path output_;
  Path plot_;
  int count_ = 1;
  std::optional<double> within_;
  FitOptions options_;
  TableOptions table_options_;

  /// None for a PLY or PCD file.
  std::optional<Table> table_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<Command> fit_command() { return std::make_unique<FitCommand>(); }

}  // namespace tiepoint::app
