/* A test file is a program: `main` names its tests with RUN, and returns check_summary(). */
#pragma once

#include <math.h>
#include <stdio.h>

static int check_misses;
static int check_passed;
static int check_failed;

#define CHECK(condition)                                                                                     \
    ((condition) ? (void)0 : (void)(check_misses++, printf("%s:%d: %s\n", __FILE__, __LINE__, #condition)))
#define CHECK_NEAR(value, expected, tolerance) check_near(value, expected, tolerance, __FILE__, __LINE__)
#define RUN(test) check_run(test, #test)

static inline void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(value - expected) <= tolerance)) {
        check_misses++;
        printf("%s:%d: %g is not within %g of %g\n", file, line, value, tolerance, expected);
    }
}

static inline void check_run(void (*test)(void), const char *name)
{
    check_misses = 0;
    test();
    if (check_misses)
        printf("FAILED %s\n", name);
    *(check_misses ? &check_failed : &check_passed) += 1;
}

static inline int check_summary(void)
{
    printf("%d passed, %d failed\n", check_passed, check_failed);
    return check_failed != 0;
}
