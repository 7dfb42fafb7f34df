// Windows cannot fork. These let the tests that are skipped for that reason compile.
#pragma once

#define fork() (-1)
#define alarm(seconds) (void)0
#define waitpid(process, status, options) (*(status) = -1)
