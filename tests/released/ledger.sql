BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'evidence','create_evidence','2027-01-09 16:13:31.269831+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'quota','create_quota','2027-01-09 16:13:31.274306+00:00');
INSERT INTO "_sqlite_migrations" VALUES(3,'turns','create_turns','2027-01-09 16:13:31.285008+00:00');
INSERT INTO "_sqlite_migrations" VALUES(4,'unfinished','create_unfinished','2027-01-09 16:13:31.290870+00:00');
CREATE TABLE evidence (turn_id INTEGER PRIMARY KEY, noted TEXT NOT NULL);
INSERT INTO "evidence" VALUES(2,'{"aside":false,"previous_id":1,"difference":null,"new_cache_key":true,"effort":"high","savings":[2.0,1.8]}');
CREATE TABLE quota (
            at REAL NOT NULL, account TEXT NOT NULL, bucket TEXT NOT NULL,
            window_seconds INTEGER, used_percent REAL NOT NULL, reset_at REAL
        );
INSERT INTO "quota" VALUES(1799000000.0,'ae4b993f183f2da7','codex',18000,42.0,1799009000.0);
INSERT INTO "quota" VALUES(1799000000.0,'ae4b993f183f2da7','codex',604800,12.0,1799400000.0);
CREATE TABLE quota_latest (account TEXT PRIMARY KEY, at REAL NOT NULL, reading TEXT NOT NULL);
INSERT INTO "quota_latest" VALUES('ae4b993f183f2da7',1799000000.0,'{"plan":"plus","buckets":{"codex":{"id":"codex","at":1799000000.0,"windows":[{"used_percent":42,"seconds":18000,"reset_at":1799009000.0},{"used_percent":12,"seconds":604800,"reset_at":1799400000.0}],"name":null,"limit_reached":null,"reached_until":null,"partial":false}},"credits":null,"reached_type":null,"details":null,"rate_limits":[]}');
CREATE TABLE turns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, started_at REAL NOT NULL, kind TEXT NOT NULL,
            session TEXT, project TEXT, client TEXT, login TEXT, account TEXT, host TEXT, transport TEXT,
            continued INTEGER NOT NULL, model TEXT, model_served TEXT, effort TEXT,
            tier_requested TEXT, tier_sent TEXT, tier_echoed TEXT,
            outcome TEXT, status INTEGER, error TEXT, closed_by TEXT, close_code INTEGER, last_event TEXT,
            silence_ms REAL, events INTEGER NOT NULL, request_bytes INTEGER,
            input_tokens INTEGER, cached_tokens INTEGER, cache_write_tokens INTEGER,
            output_tokens INTEGER, reasoning_tokens INTEGER,
            cost_usd REAL, cost_is_equivalent INTEGER NOT NULL,
            ttft_ms REAL, duration_ms REAL, tokens_per_second REAL, speed_is_estimate INTEGER NOT NULL
        );
INSERT INTO "turns" VALUES(1,1799000000.0,'turn','released-session','/home/user/shop','pi','api_key',NULL,'api.openai.com','sse',0,'gpt-6.1-sol',NULL,NULL,'fast','priority','priority','completed',200,NULL,NULL,NULL,NULL,NULL,9,NULL,12000,8000,NULL,300,NULL,0.25,0,410.0,3400.0,100.0,0);
INSERT INTO "turns" VALUES(2,1799000060.0,'turn','released-session','/home/user/shop','pi','codex','ae4b993f183f2da7','chatgpt.com','sse',0,'gpt-6.1-sol',NULL,'high',NULL,NULL,NULL,'completed',200,NULL,NULL,NULL,NULL,NULL,9,NULL,12000,8000,NULL,300,NULL,0.125,1,410.0,3400.0,100.0,0);
CREATE TABLE unfinished (started_at REAL PRIMARY KEY, turn TEXT NOT NULL);
INSERT INTO "unfinished" VALUES(1799000120.0,'{"started_at":1799000120.0,"id":null,"kind":"turn","session":"released-session","project":"/home/user/shop","client":"pi","login":"codex","account":"ae4b993f183f2da7","host":"chatgpt.com","transport":"sse","continued":false,"model":"gpt-6.1-sol","model_served":null,"effort":null,"tier_requested":null,"tier_sent":null,"tier_echoed":null,"outcome":"cut","status":null,"error":null,"closed_by":"proxy","close_code":null,"last_event":null,"silence_ms":null,"events":0,"request_bytes":null,"input_tokens":null,"cached_tokens":null,"cache_write_tokens":null,"output_tokens":null,"reasoning_tokens":null,"cost_usd":null,"cost_is_equivalent":false,"ttft_ms":null,"duration_ms":null,"tokens_per_second":null,"speed_is_estimate":false}');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX quota_by_window ON quota (account, bucket, window_seconds, at);
CREATE INDEX turns_by_time ON turns (started_at);
CREATE INDEX turns_by_session ON turns (session);
CREATE TRIGGER finish AFTER INSERT ON turns BEGIN
            DELETE FROM unfinished WHERE started_at = NEW.started_at;
        END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',2);
COMMIT;
