/* Checks that a search of the server's memory would find each job by what qstat shows of it. */
#pragma once

struct server;

void check_searches(struct server *server);
