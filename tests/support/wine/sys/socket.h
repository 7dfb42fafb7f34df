// Winsock's names for what POSIX has.
#pragma once

#define SOCK_CLOEXEC 0
#define MSG_NOSIGNAL 0
#define SHUT_RDWR SD_BOTH
#define close closesocket

// Wine may wait for ever on a peer that has hung up in the middle of a long message.
static inline int send_or_give_up(SOCKET peer, const char *bytes, size_t size, int flags)
{
    DWORD milliseconds = 5000;
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, (const char *)&milliseconds, sizeof milliseconds);
    return send(peer, bytes, (int)size, flags);
}
#define send send_or_give_up
