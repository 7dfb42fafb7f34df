// Winsock's names for what POSIX has.
#pragma once

#define SOCK_CLOEXEC 0
#define MSG_NOSIGNAL 0
#define SHUT_RDWR SD_BOTH
#define close closesocket
