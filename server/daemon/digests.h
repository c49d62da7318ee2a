/* Puts a flood of bad news for one person into one mail, on its way to the mailer. */
#pragma once

#include "server/daemon/mailer.h"

struct digests *digests_create(struct ev_loop *loop, struct mailer *mailer);

/* Takes the mail. While the server is `busy`, its cause may have more consequences to come. */
void digests_send(struct digests *digests, struct mail *mail, bool busy);

/* Passes on what it still holds. */
void digests_destroy(struct digests *digests);
