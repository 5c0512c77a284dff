/* Runs the compiled firmware in simavr, in lock-step with monty_ros/bodies/hil/board.py.
 *
 * Each request on standard input lets some time pass, and gets one reply on standard output.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

#include "board.h"

#define MHZ 16
#define SUPPLY_MV 5000
#define MOST_BYTES 65535

enum { DDRB = 0x24, PORTB = 0x25, PORTD = 0x2B }; /* in the data space */
enum { OPEN_BUTTON = 1, RESET = 2, HANG = 4 };

static struct __attribute__((packed)) {
    uint32_t microseconds;
    uint16_t flags;
    uint16_t millivolts[TAXELS]; /* on each column, while each row is driven */
    uint16_t length;             /* of the serial bytes that follow */
} request;

static struct __attribute__((packed)) {
    uint32_t solenoid_cycles; /* for which it was on */
    uint16_t pulses;          /* that began */
    uint16_t length;
    uint8_t bytes[MOST_BYTES];
} reply;

static avr_t *avr;
static uint8_t received[MOST_BYTES];
static int delivered;

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) {
    if (reply.length < MOST_BYTES) reply.bytes[reply.length++] = byte;
}

static void on_conversion(avr_irq_t *irq, uint32_t value, void *columns) {
    union {
        uint32_t value;
        avr_adc_mux_t mux;
    } chosen = {value};
    int row = avr->data[PORTD] >> ROW_SHIFT, column = chosen.mux.src % COLUMNS;
    avr_raise_irq((avr_irq_t *)columns + column, request.millivolts[row * COLUMNS + column]);
}

static void stay_awake(avr_t *avr, avr_cycle_count_t cycles) {} /* simavr would pace itself */

static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *unused) { return 0; }

static avr_irq_t *uart(int which) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), which); }

/* Hand the UART one byte in each byte's time, as a wire does. */
static avr_cycle_count_t deliver(avr_t *avr, avr_cycle_count_t when, void *unused) {
    if (delivered == request.length) return 0;
    avr_raise_irq(uart(UART_IRQ_INPUT), received[delivered++]);
    return when + 11 * MHZ;
}

/* Leave the CPU in an endless loop with interrupts off: only the watchdog can end that. */
static void hang(void) {
    avr->pc = avr->flashend - 1;
    avr->flash[avr->pc] = 0xFF; /* rjmp .-2 */
    avr->flash[avr->pc + 1] = 0xCF;
    avr->sreg[S_I] = avr->interrupt_state = 0;
    avr->state = cpu_Running;
}

static void wire(void) {
    uint32_t no_flags = 0; /* or simavr prints the frames, and dozes when the UART is polled */
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_t *button = avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('D'), BUTTON_BIT);
    int level = request.flags & OPEN_BUTTON;
    /* Without this, simavr lets the pull-up win over a closed button at each write to the port. */
    avr_ioport_external_t held = {'D', 1 << BUTTON_BIT, level << BUTTON_BIT};
    avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &held);
    avr_raise_irq(button, level);
}

static void run(void) {
    static avr_cycle_count_t end;
    static int was_on;
    end += (avr_cycle_count_t)request.microseconds * MHZ;
    reply.solenoid_cycles = reply.pulses = reply.length = delivered = 0;
    if (request.flags & RESET) avr_reset(avr);
    if (request.flags & HANG) hang();
    wire();
    avr_cycle_timer_register(avr, 1, deliver, NULL);
    if (end > avr->cycle) avr_cycle_timer_register(avr, end - avr->cycle, wake, NULL);
    while (avr->cycle < end) {
        avr_cycle_count_t before = avr->cycle;
        if (avr_run(avr) >= cpu_Done) exit(1);
        int on = avr->data[PORTB] & avr->data[DDRB] & 1 << SOLENOID_BIT;
        if (was_on) reply.solenoid_cycles += avr->cycle - before;
        reply.pulses += on && !was_on;
        was_on = on;
    }
}

int main(int argc, char **argv) {
    FILE *out = fdopen(dup(STDOUT_FILENO), "w");
    elf_firmware_t firmware = {0};
    /* simavr's loader chatters on standard output. */
    if (argc != 2 || !freopen("/dev/null", "w", stdout) || elf_read_firmware(argv[1], &firmware)) {
        fputs("usage: simulator FIRMWARE.elf\n", stderr);
        return 2;
    }
    firmware.frequency = MHZ * 1000000;
    firmware.vcc = firmware.avcc = firmware.aref = SUPPLY_MV;
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr->sleep = stay_awake;
    avr->log = LOG_NONE;
    avr_irq_t *adc = avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0);
    avr_irq_register_notify(adc + ADC_IRQ_OUT_TRIGGER, on_conversion, adc);
    avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);

    while (fread(&request, sizeof request, 1, stdin) &&
           fread(received, 1, request.length, stdin) == request.length) {
        run();
        fwrite(&reply, sizeof reply - MOST_BYTES + reply.length, 1, out);
        fflush(out);
    }
    return 0;
}
