/* The fingertip, on an Arduino Nano (ATmega328P, 16 MHz). docs/fingertip.md gives the protocol. */
#include <avr/cpufunc.h>
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/atomic.h>

#include "board.h"
#include "link.h"

#define RATE 200      /* frames a second */
#define LONGEST_MS 20 /* that the solenoid is on, whatever the host asks */
#define REST 50       /* frames from a reset or a tap to the next tap: a duty of at most 8% */
#define EXPIRY 20     /* frames for which a tap command is good */
#define STOPPED 0x01  /* in a frame's flags */

struct __attribute__((packed)) tap {
    uint32_t sequence; /* of the last frame that the host had seen */
    uint8_t ms;
};

static volatile bool due, converted;
static volatile uint8_t stops; /* counted, so that lost frames cannot hide a short press */
static uint8_t taps;
static uint32_t sequence, last_tap;

/* A watchdog that has fired stays on, and would fire again before main() is reached. */
__attribute__((naked, used, section(".init3"))) static void calm_watchdog(void) {
    MCUSR = 0;
    wdt_disable();
}

static bool is_stopped(void) { return bit_is_set(PIND, BUTTON_BIT); }

static void release(void) {
    PORTB &= ~_BV(SOLENOID_BIT);
    TCCR1B = 0;
}

ISR(TIMER1_COMPA_vect) { release(); }

ISR(INT0_vect) {
    release();
    stops++;
}

ISR(TIMER2_COMPA_vect) {
    static uint8_t ms;
    if (++ms == 1000 / RATE) {
        ms = 0;
        due = true;
    }
}

ISR(ADC_vect) { converted = true; }

static void wait_for(volatile bool *event) {
    cli();
    while (!*event) {
        sei(); /* takes effect after the next instruction, so no interrupt slips in between */
        sleep_cpu();
        _NOP(); /* simavr takes one instruction longer than the chip to serve a waiting interrupt */
        cli();
    }
    *event = false;
    sei();
}

static void convert(uint8_t taxel) {
    PORTD = (taxel / COLUMNS) << ROW_SHIFT | _BV(BUTTON_BIT); /* the button keeps its pull-up */
    ADMUX = _BV(REFS0) | taxel % COLUMNS;
    ADCSRA |= _BV(ADSC);
}

/* Each taxel is sent while the next is converted: there is no time to do one after the other. */
static void send_frame(void) {
    convert(0);
    link_begin();
    for (uint8_t i = 0; i < sizeof sequence; i++) link_put(((uint8_t *)&sequence)[i]);
    link_put(is_stopped() ? STOPPED : 0);
    link_put(stops);
    link_put(taps);
    uint8_t highs = 0;
    for (uint8_t taxel = 1; taxel <= TAXELS; taxel++) {
        wait_for(&converted);
        uint16_t count = ADC;
        if (taxel < TAXELS) convert(taxel);
        link_put(count);
        highs = highs << 2 | count >> 8;
        if (taxel % 4 == 0) link_put(highs);
    }
    link_end();
}

/* A command names a recent frame. So one that is late, doubled or older than a reset is ignored. */
static void obey(struct tap tap) {
    bool fresh = sequence - tap.sequence <= EXPIRY;
    bool rested = sequence - last_tap >= REST;
    ATOMIC_BLOCK(ATOMIC_FORCEON) {
        if (fresh && rested && tap.ms && !is_stopped()) {
            last_tap = sequence;
            taps++;
            TCNT1 = 0;
            /* A little short, which leaves time for the interrupt that ends the pulse. */
            OCR1A = (tap.ms < LONGEST_MS ? tap.ms : LONGEST_MS) * (F_CPU / 64 / 1000) - 4;
            TCCR1B = _BV(WGM12) | _BV(CS11) | _BV(CS10);
            PORTB |= _BV(SOLENOID_BIT);
        }
    }
}

static void start(void) {
    DDRB = _BV(SOLENOID_BIT); /* low */
    DDRD = (ROWS - 1) << ROW_SHIFT;
    PORTD = _BV(BUTTON_BIT);
    EICRA = _BV(ISC01) | _BV(ISC00); /* the button opening */
    EIMSK = _BV(INT0);
    TIMSK1 = _BV(OCIE1A);
    TCCR2A = _BV(WGM21); /* a tick each millisecond */
    TCCR2B = _BV(CS22);
    OCR2A = F_CPU / 64 / 1000 - 1;
    TIMSK2 = _BV(OCIE2A);
    DIDR0 = 0x3F;
    ADCSRA = _BV(ADEN) | _BV(ADIE) | _BV(ADPS2) | _BV(ADPS0); /* 500 kHz: 26 us a taxel */
    link_start();
    sleep_enable();
    wdt_enable(WDTO_15MS); /* a hang ends in a reset, which lets go of the solenoid */
    sei();
}

int main(void) {
    start();
    for (;; sequence++) {
        wait_for(&due);
        wdt_reset();
        struct tap tap;
        /* One a frame, so that a flood of commands cannot hold up the taxels. */
        if (link_get(&tap, sizeof tap)) obey(tap);
        send_frame();
    }
}
