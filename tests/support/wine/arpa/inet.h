// Winsock, which every test has, declares all of this.
#pragma once
