#include "io/words.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool word_to_integer(const char *word, int64_t *value)
{
    char *end = NULL;
    *value = strtoll(word, &end, 10);
    return end != word && !*end && !isspace((unsigned char)*word);
}

bool word_to_real(const char *word, double *value)
{
    char *end = NULL;
    *value = strtod(word, &end);
    return end != word && !*end && !word[strspn(word, "0123456789+-.eE")] && isfinite(*value);
}

bool word_is_flag(const char *word)
{
    return word[0] == '-' && (isalpha((unsigned char)word[1]) || word[1] == '-');
}

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

int word_distance(const char *a, const char *b)
{
    enum { LONGEST = 32 };
    const int m = (int)strnlen(a, LONGEST), n = (int)strnlen(b, LONGEST);
    int cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= m; i++)
        for (int j = 0; j <= n; j++) {
            int best = i + j;
            if (i > 0 && j > 0) {
                const int gap = 1 + (cost[i - 1][j] < cost[i][j - 1] ? cost[i - 1][j] : cost[i][j - 1]);
                const int replace = cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]);
                best = gap < replace ? gap : replace;
            }
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]) && cost[i - 2][j - 2] + 1 < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = best;
        }
    return cost[m][n];
}

void word_append(char *list, size_t size, const char *word, size_t length)
{
    const size_t used = strlen(list);
    if (length > 0 && used + snprintf(list + used, size - used, "%s%.*s", used ? ", " : "", (int)length, word) >= size)
        memcpy(list + size - sizeof "...", "...", sizeof "...");
}
