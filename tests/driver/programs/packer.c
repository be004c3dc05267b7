/* It cannot know what its bytes are copied to. */
#include <stdint.h>
#include <string.h>

void pack(void* to, double number) { memcpy(to, &number, sizeof number); }

double unpack(const void* from) {
  double number = 0;
  memcpy(&number, from, sizeof number);
  return number;
}

void pack_as_float(void* to, double number) {
  const float narrow = (float)number;
  memcpy(to, &narrow, sizeof narrow);
}

double unpack_float(const void* from) {
  float narrow = 0;
  memcpy(&narrow, from, sizeof narrow);
  return narrow;
}

/* The result is put together from single bytes. */
uint64_t gather(const volatile unsigned char* from) {
  uint64_t bits = 0;
  for (int k = 7; k >= 0; --k) bits = bits << 8U | from[k];
  return bits;
}
