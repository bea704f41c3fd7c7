// Prints the name of each device that the library can see.

#include <dynet_rs.h>
#include <stdio.h>

int main(void) {
  for (size_t position = 0; position < dy_device_count(); ++position) puts(dy_device_name(position));
  return 0;
}
