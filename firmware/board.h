/* The fingertip's wiring, shared by the firmware and its simulator. See docs/fingertip.md. */
#ifndef BOARD_H
#define BOARD_H

#define ROWS 16   /* driven high one at a time, by two 74HC238 decoders */
#define COLUMNS 8 /* A0 to A7, each with a resistor to ground */
#define TAXELS (ROWS * COLUMNS)

#define ROW_SHIFT 4    /* D4 to D7 (port D) hold the row's number */
#define BUTTON_BIT 2   /* D2 (port D, INT0): closed to ground, so a broken wire is a stop too */
#define SOLENOID_BIT 1 /* D9 (port B). Not D13, which the bootloader blinks */

#endif
