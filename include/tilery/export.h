#pragma once

#define TILERY_API __attribute__((visibility("default")))
