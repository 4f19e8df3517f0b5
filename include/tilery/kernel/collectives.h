#pragma once

// All of the groups' collectives.
#include "tilery/kernel/barrier.h"
#include "tilery/kernel/exchange.h"
#include "tilery/kernel/group.h"
#include "tilery/kernel/operators.h"
#include "tilery/kernel/reduce.h"
#include "tilery/kernel/scan.h"
#include "tilery/kernel/vote.h"
