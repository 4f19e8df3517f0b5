#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <thread>

#include "precompiled.h"
