#include "link.h"

#include <avr/interrupt.h>
#include <avr/io.h>
#include <string.h>
#include <util/crc16.h>

#define VERSION 1
#define BAUD 1000000UL
#define CRC_START 0xFFFF
#define OVERHEAD 3 /* the version and the CRC */
#define RING 64    /* bytes that may wait to be read */

enum { END = 0xC0, ESC = 0xDB, ESC_END = 0xDC, ESC_ESC = 0xDD };

static volatile uint8_t ring[RING], head, tail;
static uint16_t sent_crc;

void link_start(void) {
    UCSR0A = _BV(U2X0);
    UBRR0 = F_CPU / 8 / BAUD - 1;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

ISR(USART_RX_vect) {
    uint8_t byte = UDR0, next = (head + 1) % RING;
    if (next != tail) {
        ring[head] = byte;
        head = next;
    }
}

static void send(uint8_t byte) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

void link_begin(void) {
    send(END); /* parts this frame from any noise before it */
    sent_crc = CRC_START;
    link_put(VERSION);
}

void link_put(uint8_t byte) {
    sent_crc = _crc_xmodem_update(sent_crc, byte);
    if (byte == END || byte == ESC) {
        send(ESC);
        byte = byte == END ? ESC_END : ESC_ESC;
    }
    send(byte);
}

void link_end(void) {
    uint16_t crc = sent_crc;
    link_put(crc >> 8); /* high byte first, so that the CRC of a whole frame is zero */
    link_put(crc);
    send(END);
}

bool link_get(void *body, uint8_t size) {
    static uint8_t frame[16], length;
    static uint16_t crc = CRC_START;
    static bool escaped;

    while (tail != head) {
        uint8_t byte = ring[tail];
        tail = (tail + 1) % RING;
        if (byte == END) {
            bool sound = length == size + OVERHEAD && frame[0] == VERSION && crc == 0;
            length = 0;
            crc = CRC_START;
            escaped = false;
            if (sound) {
                memcpy(body, frame + 1, size);
                return true;
            }
        } else if (byte == ESC) {
            escaped = true;
        } else if (length < sizeof frame) {
            if (escaped) byte = byte == ESC_END ? END : ESC;
            escaped = false;
            crc = _crc_xmodem_update(crc, byte);
            frame[length++] = byte;
        }
    }
    return false;
}
