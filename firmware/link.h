/* Frames on the serial line: SLIP (RFC 1055) around a version, a body and a CRC-16. */
#ifndef LINK_H
#define LINK_H

#include <stdbool.h>
#include <stdint.h>

void link_start(void);

void link_begin(void);
void link_put(uint8_t byte);
void link_end(void);

/* Fill `body` from the next sound frame of just that size, if one has come. */
bool link_get(void *body, uint8_t size);

#endif
