/* It cannot know what its bytes are copied to. */
#include <string.h>

void pack(void* to, double number) { memcpy(to, &number, sizeof number); }

double unpack(const void* from) {
  double number = 0;
  memcpy(&number, from, sizeof number);
  return number;
}
