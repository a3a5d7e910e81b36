/* The MPS2 board with the AN386 image, as QEMU models it, cut down to a small part's sizes. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 128K
  RAM : ORIGIN = 0x20000000, LENGTH = 32K
}
