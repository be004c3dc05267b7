#pragma once

inline char* bytesOf(double& number) { return reinterpret_cast<char*>(&number); }
