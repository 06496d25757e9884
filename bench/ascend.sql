-- A made-up msprof database of 5M rows: 1.5M calls, 1.5M tasks, 1.4M kernels and 0.6M counter samples.
PRAGMA journal_mode = OFF;
CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO STRING_IDS SELECT value, 'aclnnOperator_' || value FROM generate_series(0, 999);
CREATE TABLE CANN_API (startNs INTEGER, endNs INTEGER, type INTEGER, globalTid INTEGER,
                       connectionId INTEGER PRIMARY KEY, name INTEGER);
INSERT INTO CANN_API
  SELECT 1760000000000000000 + value * 20000, 1760000000000005000 + value * 20000, 10000,
         13471134862272974 + value % 2, value, value % 7 FROM generate_series(1, 1500000);
CREATE TABLE TASK (startNs INTEGER, endNs INTEGER, deviceId INTEGER, connectionId INTEGER, globalTaskId INTEGER,
                   globalPid INTEGER, taskType INTEGER, contextId INTEGER, streamId INTEGER, taskId INTEGER,
                   modelId INTEGER);
INSERT INTO TASK
  SELECT 1760000000000009000 + value * 20000, 1760000000000010000 + value * 20000 + value * 7919 % 30000, 0, value,
         value, 3136493, 8, 4294967295, value % 4, value % 65536, 4294967295 FROM generate_series(1, 1500000);
CREATE TABLE COMPUTE_TASK_INFO (name INTEGER, globalTaskId INTEGER PRIMARY KEY, blockDim INTEGER,
                                mixBlockDim INTEGER, taskType INTEGER, opType INTEGER, inputShapes INTEGER);
INSERT INTO COMPUTE_TASK_INFO SELECT 10 + value % 500, value, 32, 0, 9, 6, 7 FROM generate_series(1, 1400000);
CREATE TABLE HBM (deviceId INTEGER, timestampNs INTEGER, bandwidth NUMERIC, hbmId INTEGER, type INTEGER);
INSERT INTO HBM SELECT 0, 1760000000000000000 + value * 50000, value * 7919 % 1000000, value % 4, value / 4 % 2
  FROM generate_series(1, 600000);
