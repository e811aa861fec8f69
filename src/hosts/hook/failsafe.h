#pragma once

/*
 * Most hosts carry on when a hook crashes or is slow. After this call an error, a fatal signal or
 * the deadline ends the process with the one refusal that they all honour: status 2, plain text on
 * stderr and nothing on stdout.
 */
void failsafe_arm(void);
void failsafe_set_deadline(unsigned seconds);

enum { FAILSAFE_STATUS = 2, FAILSAFE_DEFAULT_DEADLINE = 25 };
