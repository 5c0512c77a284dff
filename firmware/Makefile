# make                          builds build/fingertip.hex
# make flash PORT=/dev/ttyUSB0  builds it, and writes it to a Nano
BUILD ?= build
# A Nano with the old bootloader needs BOOT_BAUD=57600.
BOOT_BAUD ?= 115200

AVR_FLAGS := -mmcu=atmega328p -DF_CPU=16000000UL -O2 -flto -std=gnu11 -Wall -Wextra

.PHONY: firmware simulator flash

firmware: $(BUILD)/fingertip.hex

simulator: $(BUILD)/simulator $(BUILD)/fingertip.elf

# PORT has no default: the arm's adapter looks much like a Nano.
flash: $(BUILD)/fingertip.hex
	$(if $(PORT),,$(error Name the Nano's port: make flash PORT=/dev/ttyUSB0))
	avrdude -p atmega328p -c arduino -P '$(PORT)' -b $(BOOT_BAUD) -D -U flash:w:$<:i

$(BUILD)/fingertip.hex: $(BUILD)/fingertip.elf
	avr-objcopy -O ihex -R .eeprom $< $@

$(BUILD)/fingertip.elf: fingertip.c link.c link.h board.h | $(BUILD)
	avr-gcc $(AVR_FLAGS) -o $@ $(filter %.c,$^)

$(BUILD)/simulator: simulator.c board.h | $(BUILD)
	$(CC) -O2 -Wall -o $@ $< -lsimavr

$(BUILD):
	mkdir -p $@
