// Whether a consensus is more than chance, and whether it fixes the whole model.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tiepoint/estimate/consensus/consensus.h"

namespace tiepoint {
namespace {

/// The line in image b that most of some rows lie on.
class DominantLine {
 public:
  DominantLine(const Dataset& data, std::span<const int> rows, double width)
      : x_(data.column(data.a().columns)),
        y_(data.column(data.a().columns + 1)),
        width_(static_cast<float>(width)) {
    // Lines through pairs of the first few rows. Some pair lies far apart along a dominant line.
    const int few = std::min(6, static_cast<int>(rows.size()));
    float least = std::numeric_limits<float>::infinity();
    for (int i = 0; i < few; ++i) {
      for (int j = 0; j < i; ++j) {
        const Line line = through(rows[i], rows[j]);
        float cost = 0;
        for (const int row : rows) cost += std::min(distance(line, row), width_);
        if (cost < least) {
          least = cost;
          line_ = line;
        }
      }
    }
  }

  std::vector<int> rows_off(std::vector<int> rows) const {
    std::erase_if(rows, [&](int row) { return distance(line_, row) <= width_; });
    return rows;
  }

 private:
  /// nx x + ny y = offset.
  struct Line {
    float nx = 0;
    float ny = 0;
    float offset = 0;
  };

  Line through(int first, int second) const {
    const float dx = x_[first] - x_[second];
    const float dy = y_[first] - y_[second];
    const float inverse = 1 / std::sqrt(dx * dx + dy * dy);
    return {-dy * inverse, dx * inverse, (dx * y_[first] - dy * x_[first]) * inverse};
  }

  float distance(const Line& line, int row) const {
    return std::abs(line.nx * x_[row] + line.ny * y_[row] - line.offset);
  }

  const float* x_;
  const float* y_;
  float width_;
  Line line_;
};

}  // namespace

/// A consensus may stand out at its gate, or only in its tight core.
Status Consensus::verdict(const Finding& fit) const {
  const Residuals residuals(*problem_, fit.model);
  Status status = Status::no_consensus;
  for (const double threshold : {fit.threshold, 2 * fit.noise.core}) {
    status = verdict_at(fit.model, residuals, std::min(threshold, fit.threshold));
    if (status != Status::no_consensus) break;
  }
  return status;
}

Status Consensus::verdict_at(ParametersView model, const Residuals& residuals,
                             double threshold) const {
  const int sample_size = problem_->shape().sample_size;
  const int count = count_within(residuals.squared(), threshold);
  if (count < sample_size) return Status::no_consensus;
  if (data_.size() == sample_size) return Status::ok;

  // A refit pulls the model towards its supporters, by the share of their freedom that it takes.
  // Where all rows agree, there was no choice of supporters to make up for.
  const double reach = count == data_.size()
                           ? threshold
                           : threshold * std::sqrt(1.0 * count / std::max(1, count - sample_size));
  const int pairs = count > 40 ? 1 : 20'000;  // Only thin support needs chance measured closely.
  const double probability =
      std::max(uniform_chance(reach), chance_agreement(*problem_, model, reach, pairs));
  const int needed = Chance{data_.size(), sample_size, probability}.votes_needed();
  const auto votes_among = [&](int rows) {
    return independent_rows(data_, residuals.rows(threshold, rows), frame_.spots(), needed + 2);
  };
  std::vector<int> votes = votes_among(2 * needed);
  if (std::ssize(votes) < needed + 2) votes = votes_among(count);
  // Repeats of one sample, and nothing else, are that sample.
  const bool only_a_sample = count == data_.size() && std::ssize(votes) == sample_size &&
                             !on_lines() && data_.a().columns == 2;
  if (std::ssize(votes) < needed && !only_a_sample) return Status::no_consensus;
  if (recipe_.off_line == 0) return Status::ok;

  // Matches along a line fix only part of a model. The rest must stand out by themselves.
  const DominantLine line(data_, votes, std::max(threshold, frame_.spots().b / 2));
  const std::size_t votes_off = line.rows_off(votes).size();
  if (votes_off + 3 >= votes.size() || (votes_off > 4 && 2 * votes_off > votes.size())) {
    return Status::ok;
  }
  const std::vector<int> off = line.rows_off(residuals.rows(threshold));
  const int others = data_.size() - count + static_cast<int>(off.size());
  const int needed_off =
      count == data_.size()
          ? recipe_.off_line
          : std::max(recipe_.off_line,
                     Chance{others, recipe_.off_line, probability}.votes_needed());
  return std::ssize(independent_rows(data_, off, frame_.spots(), needed_off)) >= needed_off
             ? Status::ok
             : Status::degenerate;
}

}  // namespace tiepoint
