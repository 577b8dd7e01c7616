// Stands in for libFuzzer, so that any compiler can run a harness as a test.
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

/// Runs each seed in the folder that is given, cut off at every length, and then seeded noise.
int main(int count, char** words) {
  using Bytes = std::vector<std::uint8_t>;
  const auto run = [](const Bytes& bytes) { LLVMFuzzerTestOneInput(bytes.data(), bytes.size()); };
  if (count > 1 && std::filesystem::exists(words[1])) {
    for (const auto& entry : std::filesystem::directory_iterator(words[1])) {
      std::ifstream file(entry.path(), std::ios::binary);
      const Bytes seed(std::istreambuf_iterator<char>(file), {});
      // Each is a copy, so that AddressSanitizer sees a read past its end.
      for (auto end = seed.end(); end != seed.begin(); --end) run(Bytes(seed.begin(), end));
    }
  }
  std::mt19937 random(0);
  for (std::size_t size = 1; size < 1000; size += 10) {
    Bytes noise(size);
    for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(random());
    run(noise);
  }
}
