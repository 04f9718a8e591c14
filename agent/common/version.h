/* The version of sonde. The Makefile reads it from here. */
#ifndef SONDE_VERSION_H
#define SONDE_VERSION_H

#define SONDE_VERSION "0.1.0"

#define SONDE_VERSION_LINE "sonde " SONDE_VERSION

#endif
