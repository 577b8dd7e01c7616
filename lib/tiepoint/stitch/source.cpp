#include "tiepoint/stitch/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <opencv2/imgproc.hpp>

#include "tiepoint/core/huge_pages.h"

namespace tiepoint::stitching {
namespace {

// Set by trial.
constexpr int kCorners = 700;
constexpr double kMostGreyPixels = 2.1e6;
constexpr double kMostPreviewPixels = 70e3;

void* map_temporary_file(std::size_t bytes) {
  std::error_code missing;
  const Path folder = std::filesystem::temp_directory_path(missing);
  if (missing) {
    throw FileError("TMPDIR", "is not a folder; set it to one, or raise cache_megabytes");
  }
  std::string name = folder / "tiepoint-XXXXXX";
  const int file = mkstemp(name.data());
  int error = errno;
  void* start = MAP_FAILED;
  if (file >= 0) {
    unlink(name.c_str());
    // Reserving the space turns a full disk into an error here, rather than a crash later.
    error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
    if (error == 0) start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (error == 0) error = errno;
    close(file);
  }
  if (start != MAP_FAILED) return start;
  throw FileError::from_errno(
      folder, "keep a decoded photo here (set TMPDIR, or raise cache_megabytes)", error);
}

void* map_memory(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  prefer_huge_pages(start, bytes);
  return start;
}

/// The least power of two that shrinks `size` to at most `most` pixels.
int step_for(cv::Size size, double most) {
  int step = 1;
  while (1.0 * (size / step).area() > most && std::min(size.width, size.height) >= 2 * step) {
    step *= 2;
  }
  return step;
}

cv::Mat halved(cv::Mat pixels, int step) {
  for (; step > 1; step /= 2) {
    const cv::Size half = pixels.size() / 2;
    cv::Mat smaller;
    if (!half.empty()) {
      cv::resize(pixels(cv::Rect({}, half * 2)), smaller, half, 0, 0, cv::INTER_AREA);
    }
    pixels = smaller;
  }
  return pixels;
}

void read_with_alpha(PhotoRows& rows, const PixelFormat& format, cv::Mat strip) {
  cv::Mat colours(strip.size(), format.cv_type());
  cv::Mat mask(strip.size(), CV_8U);
  rows.read(colours, mask);
  cv::Mat alpha;
  mask.convertTo(alpha, colours.depth(), format.bits == 8 ? 1 : 257);
  cv::merge(std::vector{colours, alpha}, strip);
  strip.setTo(0, mask == 0);
}

void copy_to_grey(const cv::Mat& strip, int top, const StoredPixels& pixels, Picture& grey) {
  const cv::Range rows(top, top + strip.rows);
  if (pixels.colours() == 3) {
    cv::cvtColor(strip, grey.pixels.rowRange(rows), cv::COLOR_RGB2GRAY);
  } else {
    cv::extractChannel(strip, grey.pixels.rowRange(rows), 0);
  }
  if (!pixels.masked()) return;
  cv::Mat alpha;
  cv::extractChannel(strip, alpha, pixels.colours());
  cv::compare(alpha, pixels.white(), grey.mask.rowRange(rows), cv::CMP_EQ);
}

/// Works strip by strip, so that the small copies are made while the pixels are in the cache.
std::pair<Source, matching::View> decode_one(const Photo& photo, const PixelFormat& format,
                                             bool in_file) {
  const cv::Size size(photo.size().width, photo.size().height);
  const int depth = CV_MAT_DEPTH(format.cv_type());
  const int type = CV_MAKETYPE(depth, format.channels + (photo.masked() ? 1 : 0));
  const int grey_step = step_for(size, kMostGreyPixels);
  const cv::Size grey_size = size / grey_step;
  const int step = step_for(size, kMostPreviewPixels);
  Source source{{size, type, photo.masked(), in_file}, cv::Mat(size / step, type), step};
  Picture grey{cv::Mat(grey_size, depth), photo.masked() ? cv::Mat(grey_size, CV_8U) : cv::Mat()};
  PhotoRows rows(photo, photo.size(), format);
  const int height = std::max(step, 32);
  for (int top = 0; top < size.height; top += height) {
    cv::Mat strip = source.pixels.mat().rowRange(top, std::min(top + height, size.height));
    photo.masked() ? read_with_alpha(rows, format, strip) : rows.read(strip);
    strip = halved(strip, grey_step);
    if (!strip.empty()) copy_to_grey(strip, top / grey_step, source.pixels, grey);
    strip = halved(strip, step / grey_step);
    if (!strip.empty()) strip.copyTo(source.preview.rowRange(top / step, top / step + strip.rows));
    source.pixels.release();
  }
  // Sensors of 10 or 12 bits use only the bottom of the range.
  if (format.bits > 8) cv::normalize(grey.pixels, grey.pixels, 0, 255, cv::NORM_MINMAX, CV_8U);
  const Size shown = {grey_size.width * grey_step, grey_size.height * grey_step};
  return {source, {.size = shown, .grey = grey, .corner_count = kCorners}};
}

}  // namespace

StoredPixels::StoredPixels(cv::Size size, int type, bool masked, bool in_file)
    : masked_(masked), in_file_(in_file) {
  const std::size_t bytes = std::size_t{1} * size.width * size.height * CV_ELEM_SIZE(type);
  mapping_.reset(in_file ? map_temporary_file(bytes) : map_memory(bytes),
                 [bytes](void* start) { munmap(start, bytes); });
  mat_ = cv::Mat(size, type, mapping_.get());
}

StoredPixels StoredPixels::shrunk(cv::Size size) const {
  const StoredPixels smaller(size, mat_.type(), masked_, in_file_);
  cv::resize(mat_, smaller.mat_, size, 0, 0, cv::INTER_AREA);
  release();
  smaller.release();
  return smaller;
}

void StoredPixels::release() const {
  if (in_file_) madvise(mapping_.get(), mat_.total() * mat_.elemSize(), MADV_DONTNEED);
}

Decoded decode(std::span<const Photo> photos, const StitchOptions& options,
               const Progress& progress) {
  const PixelFormat format = common_format(photos);
  std::vector<bool> in_file;
  double total = 0;
  double largest = 0;
  for (const Photo& photo : photos) {
    const double megabytes = 0x1p-20 * photo.size().width * photo.size().height *
                             (format.channels + (photo.masked() ? 1 : 0)) * format.bits / 8;
    total += megabytes;
    largest = std::max(largest, megabytes);
    in_file.push_back(total > options.cache_megabytes);
  }
  // A decoder may hold its whole photo, so only a few are decoded at once.
  const double at_once = std::max(2.0, options.cache_megabytes / largest / 2);
  const int threads = thread_count(options.threads);
  Decoded decoded{format, std::vector<Source>(photos.size()),
                  std::vector<matching::View>(photos.size())};
  detail::run_stage("reading", static_cast<int>(photos.size()),
                    in_file.back() && at_once < threads ? static_cast<int>(at_once) : threads,
                    progress, [&](int i) {
                      std::tie(decoded.sources[i], decoded.views[i]) =
                          decode_one(photos[i], format, in_file[i]);
                    });
  return decoded;
}

}  // namespace tiepoint::stitching
