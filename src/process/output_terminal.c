#include "process/output_terminal.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool open_output_terminal(struct output_terminal *terminal, int destination, int ends[static 2])
{
    *terminal = (struct output_terminal){.master = -1, .destination = destination};
    if (tcgetattr(destination, &terminal->modes) != 0)
        return false;
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (master < 0)
        return false;
    /* No input arrives here, so a read must fail rather than block, also after a reopen. */
    int slave =
        unlockpt(master) == 0 ? ioctl(master, TIOCGPTPEER, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
    if (slave < 0) {
        close(master);
        return false;
    }
    ioctl(master, TIOCSPTLCK, &(int){1});
    terminal->modes.c_oflag &= ~(tcflag_t)OPOST; /* the destination translates newlines */
    tcsetattr(master, TCSANOW, &terminal->modes);
    tcgetattr(master, &terminal->modes);
    terminal->master = ends[0] = master;
    ends[1] = slave;
    copy_window_size(terminal);
    return true;
}

void copy_window_size(const struct output_terminal *terminal)
{
    struct winsize size;
    if (terminal->master >= 0 && ioctl(terminal->destination, TIOCGWINSZ, &size) == 0)
        ioctl(terminal->master, TIOCSWINSZ, &size);
}

void forward_terminal_modes(struct output_terminal *terminal)
{
    struct termios modes, current;
    if (terminal->master < 0 || tcgetattr(terminal->master, &modes) != 0)
        return;
    const struct termios *previous = &terminal->modes;
    if ((modes.c_iflag == previous->c_iflag && modes.c_oflag == previous->c_oflag &&
         modes.c_lflag == previous->c_lflag &&
         memcmp(modes.c_cc, previous->c_cc, sizeof(modes.c_cc)) == 0) ||
        tcgetattr(terminal->destination, &current) != 0)
        return;
    terminal->modes = modes;
    modes.c_oflag |= current.c_oflag & OPOST;
    tcsetattr(terminal->destination, TCSANOW, &modes);
}
