-- A made-up Nsight Systems export of 5M rows: 2.5M calls, 2M kernels and 0.5M copies.
PRAGMA journal_mode = OFF;
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds SELECT value, 'void kernel_' || value || '<float>(int)' FROM generate_series(0, 999);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start INTEGER, "end" INTEGER, eventClass INTEGER, globalTid INTEGER,
                                          correlationId INTEGER, nameId INTEGER, returnValue INTEGER,
                                          callchainId INTEGER);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
  SELECT value * 20000, 5000 + value * 20000, 0, 282464362751580 + value % 2, value, value % 7, 0, NULL
  FROM generate_series(1, 2500000);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start INTEGER, "end" INTEGER, deviceId INTEGER, contextId INTEGER,
                                         streamId INTEGER, correlationId INTEGER, globalPid INTEGER,
                                         demangledName INTEGER, shortName INTEGER, gridX INTEGER, blockX INTEGER);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
  SELECT 9000 + value * 20000, 10000 + value * 20000 + value * 7919 % 30000, 0, 1, 7 + value % 3, value,
         282464362692608, 10 + value % 500, 10, 128, 256 FROM generate_series(1, 2500000) WHERE value % 5 > 0;
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start INTEGER, "end" INTEGER, deviceId INTEGER, contextId INTEGER,
                                         streamId INTEGER, correlationId INTEGER, globalPid INTEGER, bytes INTEGER,
                                         copyKind INTEGER, srcKind INTEGER, dstKind INTEGER);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY
  SELECT 9000 + value * 20000, 14000 + value * 20000, 0, 1, 20, value, 282464362692608, 4096, 1, 1, 2
  FROM generate_series(5, 2500000, 5);
