#pragma once

/* Marks the public interface; every other symbol of the shared library is hidden. */
#define REAXIS_API __attribute__((visibility("default")))
