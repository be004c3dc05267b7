/* Built without Revenant. */
#include <string.h>

double read_packed(const void* from, int isFloat) {
  float narrow = 0;
  double wide = 0;
  if (isFloat) {
    memcpy(&narrow, from, sizeof narrow);
    return narrow;
  }
  memcpy(&wide, from, sizeof wide);
  return wide;
}
