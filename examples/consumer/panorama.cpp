#include <tiepoint/stitch/stitch.h>

#include <iostream>

int main(int count, char** words) {
  if (count < 4) {
    std::cerr << "usage: panorama PHOTO PHOTO... OUT\n";
    return 2;
  }
  const std::vector<tiepoint::Path> files(words + 1, words + count - 1);
  const tiepoint::Panorama panorama = tiepoint::stitch(tiepoint::open_photos(files));
  if (!panorama.ok()) {
    std::cerr << panorama.reason << '\n';
    return 1;
  }
  panorama.write(words[count - 1]);
}
